/* Threads that fall asleep for good, each in its own way.
 * Usage: sleepers killed|hung|restless|terminated|terminated_in_ppoll */
#include "tests/hosts/host.h"

#include <poll.h>

#define KEEP __attribute__((noinline))

KEEP static void *in_pause(void *argument) {
    pause();
    return argument;
}

KEEP static void *in_mutex(void *argument) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
    return argument;
}

KEEP static void *ends_early(void *argument) {
    usleep(20 * MS);
    return argument;
}

KEEP static void naps(void) {
    for (int i = 0; i < 200; i++)
        MUST(usleep(100) == 0);
}

static void block_all(void) {
    sigset_t all;
    sigfillset(&all);
    MUST(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
}

static void *terminate(void *argument) {
    block_all();
    usleep(20 * MS);
    kill(getpid(), SIGTERM);
    MUST(write(1, "ran on\n", 7) == 7);
    _exit(0);
    return argument;
}

static void terminate_in_ppoll(void) {
    sigset_t none;
    sigemptyset(&none);
    block_all();
    kill(getpid(), SIGTERM);
    ppoll(NULL, 0, &(struct timespec){.tv_sec = 1}, &none);
    puts("ran on");
}

/* Prints the age of the threads in ns. */
static void work_until_killed(void) {
    int64_t start_us = clock_us(CLOCK_MONOTONIC);
    start_thread(in_pause, NULL);
    start_thread(in_mutex, NULL);
    start_thread(ends_early, NULL);
    while (clock_us(CLOCK_MONOTONIC) < start_us + 600 * MS)
        continue;
    printf("%ld\n", (clock_us(CLOCK_MONOTONIC) - start_us) * 1000);
    fflush(stdout);
    raise(SIGKILL);
}

/* `restless` hangs in the very call that it has made too often to be written each time. */
static void hang(int is_restless) {
    start_thread(in_pause, NULL);
    naps();
    for (int left = is_restless ? 200 : 0; left >= 0; left--) {
        MUST(left > 0 || write(1, "ok\n", 3) == 3);
        poll(NULL, 0, left > 0 ? 1 : -1);
    }
}

int main(int argc, char **argv) {
    MUST(argc == 2);
    if (strcmp(argv[1], "killed") == 0)
        work_until_killed();
    else if (strcmp(argv[1], "terminated") == 0)
        pthread_join(start_thread(terminate, NULL), NULL);
    else if (strcmp(argv[1], "terminated_in_ppoll") == 0)
        terminate_in_ppoll();
    else
        hang(strcmp(argv[1], "restless") == 0);
    return 0;
}
