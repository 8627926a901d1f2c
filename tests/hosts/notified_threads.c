/* libc starts threads for a timer, a message queue and aio. Each must get its value and the mask
 * that libc gives it, and sleep undisturbed. One control block is used many times, and stays
 * as the host filled it in. */
#include "notifications.h"

#include <semaphore.h>

static sem_t done;

static void work_and_sleep(union sigval value) {
    sigset_t mask;
    MUST(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    MUST(sigismember(&mask, SIGURG) == sigismember(&mask, SIGUSR1));
    spin_marker(*(long *)value.sival_ptr);
    MUST(usleep(2 * MS) == 0 && sem_post(&done) == 0);
}

int main(void) {
    long long_us = 60 * MS, brief_us = MS;
    MUST(sem_init(&done, 0, 0) == 0);
    notify_by_timer(in_new_thread(work_and_sleep, &long_us));
    MUST(sem_wait(&done) == 0);
    if (notify_by_queue(in_new_thread(work_and_sleep, &long_us)))
        MUST(sem_wait(&done) == 0);
    static struct aiocb block;
    notify_by_aio(&block, in_new_thread(work_and_sleep, &long_us));
    for (int i = 0; i < 40; i++) {
        MUST(sem_wait(&done) == 0 && aio_return(&block) == 1);
        MUST(block.aio_sigevent.sigev_notify_function == work_and_sleep);
        block.aio_sigevent.sigev_value.sival_ptr = &brief_us;
        MUST(aio_read(&block) == 0);
    }
    MUST(sem_wait(&done) == 0);
    return pass();
}
