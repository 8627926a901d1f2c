/* Uses SIGURG itself. Every one sent to a busy thread arrives; a blocked one stays pending until it
 * is unblocked, sigsuspend lets it in, and without SA_RESTART it interrupts a read. */
#include "host.h"

#include <stdatomic.h>

enum { ROUNDS = 150 };
static atomic_int received;
static atomic_bool is_done;

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    CHECK(info->si_pid == getpid() && info->si_code <= 0, "a stray signal, code %d", info->si_code);
    received++;
}

static void *work(void *argument) {
    while (!is_done)
        spin_marker(100);
    return argument;
}

static void *read_until_interrupted(void *argument) {
    int quiet[2];
    MUST(pipe(quiet) == 0 && read(quiet[0], &(char){0}, 1) == -1 && errno == EINTR);
    is_done = 1;
    return argument;
}

static void send_to_busy_thread(void) {
    pthread_t worker = start_thread(work, NULL);
    for (int round = 1; round <= ROUNDS; round++) {
        MUST(pthread_kill(worker, SIGURG) == 0);
        for (int i = 0; received != round; i++) {
            CHECK(i < 50000, "signal %d never arrived", round);
            spin_marker(100);
        }
    }
    is_done = 1;
    join_thread(worker);
}

static void hold_and_release(int by_sigsuspend) {
    sigset_t set, before;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    received = 0;
    MUST(sigprocmask(SIG_BLOCK, &set, &before) == 0 && kill(getpid(), SIGURG) == 0);
    spin_marker(120 * MS);
    CHECK(received == 0 && sigpending(&set) == 0 && sigismember(&set, SIGURG), "it is not pending");
    if (by_sigsuspend)
        CHECK(sigsuspend(&before) == -1 && errno == EINTR && received == 1, "sigsuspend missed it");
    MUST(sigprocmask(SIG_SETMASK, &before, NULL) == 0);
    CHECK(received == 1, "it arrived %d times", received);
}

int main(void) {
    set_handler(SIGURG, on_signal, 0);
    send_to_busy_thread();
    hold_and_release(0);
    hold_and_release(1);
    is_done = 0;
    pthread_t reader = start_thread(read_until_interrupted, NULL);
    for (int i = 0; !is_done; i++) {
        CHECK(i < 5000, "the read was never interrupted");
        pthread_kill(reader, SIGURG);
        spin_marker(2 * MS);
    }
    join_thread(reader);
    return pass();
}
