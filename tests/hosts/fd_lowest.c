/* open returns the lowest free number: standard input can be redirected by closing
 * and reopening it, because threads that use no descriptors hold none.
 *
 * The other thread is parked during each check. With the argument "race", it is also
 * checked while that thread starts and runs, which catches a descriptor that exists
 * only for a moment. That mode is a race, so it is not part of the corpus's score. */
#include "host.h"
#include <semaphore.h>

static sem_t parked, released;

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        MUST(errno == EINTR);
}

static void *worker(void *arg) {
    spin_marker(10 * MS);
    sem_post(&parked);
    wait_for(&released);
    return arg;
}

static void reopen_stdin(void) {
    int fd = open("/dev/null", O_RDONLY);
    CHECK(fd == STDIN_FILENO, "open returned %d although 0 had been closed", fd);
    MUST(close(fd) == 0);
}

int main(int argc, char **argv) {
    int race = argc > 1 && strcmp(argv[1], "race") == 0;
    MUST(sem_init(&parked, 0, 0) == 0 && sem_init(&released, 0, 0) == 0);
    close(STDIN_FILENO);
    for (int round = 0; round < 100 && more_work(); round++) {
        pthread_t thread = start_thread(worker, NULL);
        for (int i = 0; race && i < 200; i++)
            reopen_stdin();
        spin_marker(10 * MS);
        wait_for(&parked);
        reopen_stdin();
        sem_post(&released);
        join_thread(thread);
        reopen_stdin();
    }
    return pass();
}
