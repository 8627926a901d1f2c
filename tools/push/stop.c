#include "tools/push/stop.h"

#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <time.h>

#include "tools/base/units.h"

static volatile sig_atomic_t requested;

static void request_stop(int number) {
    (void)number;
    requested = true;
}

void stop_catch_signals(bool second_kills) {
    struct sigaction action = {.sa_handler = request_stop,
                               .sa_flags = SA_RESTART | (second_kills ? SA_RESETHAND : 0)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool stop_is_requested(void) {
    return requested;
}

bool stop_sleep(double seconds) {
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * UNITS_NS_PER_SECOND);
    sigset_t stops;
    sigset_t usual;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    /* Blocked, a signal cannot slip in between the test and the sleep. */
    sigprocmask(SIG_BLOCK, &stops, &usual);
    if (!requested) {
        ppoll(NULL, 0, &span, &usual);
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return !requested;
}
