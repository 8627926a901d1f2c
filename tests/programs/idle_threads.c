/* Threads sleep in four ways until the process exits. Prints, in ns, the CPU time that the process
 * used while they all slept, and how long that was. Usage: idle_threads COUNT MILLISECONDS */
#include "tests/hosts/host.h"

#define KEEP __attribute__((noinline))

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int quiet[2];

KEEP static void *in_sleep(void *argument) {
    pthread_setname_np(pthread_self(), "dreamer");
    sleep(1000);
    fail("sleep ended early");
    return argument;
}

KEEP static void *in_condition(void *argument) {
    pthread_mutex_lock(&guard);
    while (argument == NULL)
        pthread_cond_wait(&never, &guard);
    return argument;
}

KEEP static void *in_read(void *argument) {
    fail("read returned %zd", read(quiet[0], &(char){0}, 1));
    return argument;
}

/* The agent does not wrap this one. */
KEEP static void *in_mutex(void *argument) {
    fail("the mutex gave %d", pthread_mutex_lock(&held));
    return argument;
}

int main(int argc, char **argv) {
    void *(*const ways[])(void *) = {in_sleep, in_condition, in_read, in_mutex};
    MUST(argc == 3 && pipe(quiet) == 0 && pthread_mutex_lock(&held) == 0);
    for (int i = 0; i < atoi(argv[1]); i++)
        start_thread(ways[i % COUNT(ways)], NULL);
    usleep(100 * MS);
    int64_t cpu_us = clock_us(CLOCK_PROCESS_CPUTIME_ID);
    int64_t wall_us = clock_us(CLOCK_MONOTONIC);
    usleep(atoi(argv[2]) * MS);
    printf("%ld %ld\n", (clock_us(CLOCK_PROCESS_CPUTIME_ID) - cpu_us) * 1000,
           (clock_us(CLOCK_MONOTONIC) - wall_us) * 1000);
    return 0;
}
