/* Blocks every signal in every thread, and takes them with sigwait and through a signalfd.
 * It gets each SIGURG that it is sent, and no other. */
#include "host.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

enum { ROUNDS = 40 };
static sigset_t all;
static sem_t taken;

static void *wait_for_signals(void *argument) {
    for (int round = 0; round < ROUNDS; round++) {
        siginfo_t info;
        CHECK(sigwaitinfo(&all, &info) == SIGURG && info.si_value.sival_int == round &&
                  info.si_pid == getpid(),
              "sigwait got another signal, or failed: %m");
        spin_marker(1 * MS);
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){0, 200000}) == -1 && errno == EAGAIN,
              "sigtimedwait got a stray signal");
        sem_post(&taken);
    }
    return argument;
}

static void *watch_signalfd(void *argument) {
    int fd = signalfd(-1, &all, 0);
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        struct signalfd_siginfo records[2];
        CHECK(round % 2 || epoll_wait(epoll, &event, 1, 20000) == 1, "epoll_wait: %m");
        CHECK(read(fd, records, sizeof records) == sizeof records[0] &&
                  records[0].ssi_signo == SIGURG && records[0].ssi_int == round,
              "the signalfd gave another signal");
        for (int i = 0; i < 10; i++) {
            spin_marker(100);
            CHECK(poll(&(struct pollfd){fd, POLLIN, 0}, 1, i == 0) == 0, "it is readable in vain");
        }
        sem_post(&taken);
    }
    return argument;
}

static void send_to(void *(*listener)(void *)) {
    pthread_t thread = start_thread(listener, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        spin_marker(2 * MS);
        MUST(sigqueue(getpid(), SIGURG, (union sigval){.sival_int = round}) == 0);
        spin_marker(1 * MS);
        MUST(sem_wait(&taken) == 0);
    }
    join_thread(thread);
}

int main(void) {
    sigfillset(&all);
    MUST(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0 && sem_init(&taken, 0, 0) == 0);
    send_to(wait_for_signals);
    send_to(watch_signalfd);
    return pass();
}
