/* Each kind of blocking call times out as asked, and not sooner; the program's own signal still
 * interrupts each of them. */
#include "host.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

enum { KINDS = 12 };
static int sockets[2], epoll;
static sem_t never;

static void on_alarm(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
}

/* Returns 0 for a timeout, or else the error. */
static int wait_for(int kind, long us) {
    struct timespec time = {us / 1000000, us % 1000000 * 1000}, end;
    struct timeval interval = {us / 1000000, us % 1000000};
    struct pollfd watched = {.fd = sockets[0], .events = POLLIN};
    struct epoll_event event;
    sigset_t set;
    char byte;
    sigemptyset(&set);
    MUST(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &interval, sizeof interval) == 0);
    int64_t end_us = clock_us(CLOCK_REALTIME) + us + 1;
    end = (struct timespec){end_us / 1000000, end_us % 1000000 * 1000};
    errno = 0;
    /* clang-format off */
    switch (kind) {
    case 0: nanosleep(&time, NULL); break;
    case 1: return clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &end, NULL);
    case 2: usleep(us); break;
    case 3: poll(&watched, 1, (int)(us / 1000)); break;
    case 4: ppoll(&watched, 1, &time, &set); break;
    case 5: select(0, NULL, NULL, NULL, &interval); break;
    case 6: pselect(0, NULL, NULL, NULL, &time, &set); break;
    case 7: epoll_wait(epoll, &event, 1, (int)(us / 1000)); break;
    case 8: sem_timedwait(&never, &end); break;
    case 9: recv(sockets[0], &byte, 1, 0); break;
    case 10: (void)!read(sockets[0], &byte, 1); break;
    default: sigaddset(&set, SIGUSR2); sigtimedwait(&set, NULL, &time);
    }
    /* clang-format on */
    return errno == ETIMEDOUT || errno == EAGAIN ? 0 : errno;
}

int main(void) {
    epoll = epoll_create1(0);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && sem_init(&never, 0, 0) == 0);
    set_handler(SIGALRM, on_alarm, 0);
    for (int kind = 0; kind < KINDS; kind++) {
        spin_marker(20 * MS);
        int64_t start = clock_us(CLOCK_MONOTONIC);
        int error = wait_for(kind, 24 * MS);
        int64_t waited = clock_us(CLOCK_MONOTONIC) - start;
        CHECK(error == 0, "wait %d failed: %s", kind, strerror(error));
        /* A socket's timeout is counted in ticks, and may be one short. */
        CHECK(waited >= (kind == 9 || kind == 10 ? 14 : 24) * MS, "wait %d ended early", kind);

        MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5 * MS}, {0, 5 * MS}}, NULL) == 0);
        CHECK(wait_for(kind, 20000 * MS) == EINTR, "wait %d was not interrupted", kind);
        MUST(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    }
    return pass();
}
