/* A program without signal handlers never sees EINTR from the waits between its bursts of work. */
#include "host.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static void *worker(void *arg) {
    int quiet[2], epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    MUST(pipe(quiet) == 0 && epoll_ctl(epoll, EPOLL_CTL_ADD, quiet[0], &event) == 0);

    /* A long list keeps poll busy in the kernel for a while before it sleeps. */
    struct pollfd list[500];
    for (int i = 0; i < COUNT(list); i++)
        list[i] = (struct pollfd){.fd = quiet[0], .events = POLLIN};

    while (more_work()) {
        spin_marker(200);
        CHECK(poll(list, COUNT(list), 1) == 0, "poll: %m");
        spin_marker(200);
        CHECK(nanosleep(&(struct timespec){0, 100000}, NULL) == 0, "nanosleep: %m");
        spin_marker(200);
        CHECK(epoll_wait(epoll, &event, 1, 1) == 0, "epoll_wait: %m");
        spin_marker(200);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 100}) == 0, "select: %m");
    }
    return arg;
}

int main(void) {
    run_threads(4, worker);
    return pass();
}
