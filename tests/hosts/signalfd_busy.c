/* An event loop that never sleeps takes SIGURG from a signalfd while the thread that got it from
 * the kernel is still passing it on. Once a signal is read, nothing is left to read. */
#include "host.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

enum { ROUNDS = 3000, LOOKS_A_ROUND = 4, EARLIER_SIGNALFDS = 30 };
static sigset_t urgent;
static sem_t taken;

/* Earlier ones end in every way that a descriptor can, and the last is a copy of a copy. */
static int open_signalfd(void) {
    for (int i = 0; i < EARLIER_SIGNALFDS; i++) {
        int fd = signalfd(-1, &urgent, 0);
        if (i % 3 == 0)
            syscall(SYS_close, fd);
        else if (i % 3 == 1)
            closefrom(fd);
        MUST(fd >= 0 && dup2(STDIN_FILENO, fd) == fd);
    }
    int first = signalfd(-1, &urgent, SFD_NONBLOCK);
    int second = dup(first);
    MUST(close(first) == 0 && dup2(second, first) == first && close(second) == 0);
    return first;
}

static void *take_signals(void *argument) {
    struct pollfd watched = {open_signalfd(), POLLIN, 0};
    sem_post(&taken);
    for (int round = 0; round < ROUNDS; round++) {
        struct signalfd_siginfo record;
        int64_t end_us = clock_us(CLOCK_MONOTONIC) + 20000 * MS;
        while (read(watched.fd, &record, sizeof record) < 0)
            MUST(errno == EAGAIN && clock_us(CLOCK_MONOTONIC) < end_us);
        CHECK(record.ssi_int == round, "signal %d came in round %d", record.ssi_int, round);
        for (int i = 0; i < LOOKS_A_ROUND; i++)
            CHECK(poll(&watched, 1, 0) == 0, "the signalfd is readable in vain");
        sem_post(&taken);
    }
    return argument;
}

int main(void) {
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    MUST(pthread_sigmask(SIG_BLOCK, &urgent, NULL) == 0 && sem_init(&taken, 0, 0) == 0);
    pthread_t thread = start_thread(take_signals, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        MUST(sem_wait(&taken) == 0);
        MUST(sigqueue(getpid(), SIGURG, (union sigval){.sival_int = round}) == 0);
    }
    join_thread(thread);
    spin_marker(150 * MS);
    return pass();
}
