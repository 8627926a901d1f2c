/* Starts a thread for each request, one after another. Each does the same work in four functions.
 * Every tenth request takes LONG_FACTOR times as long. Between requests the program rests for a
 * random time of up to PAUSE. With a negative PAUSE, a request starts at each multiple of it, as
 * from a timer.
 * Usage: requests COUNT MICROSECONDS LONG_FACTOR PAUSE_MICROSECONDS
 *        requests steps MICROSECONDS    prints how many steps take so long
 *        requests once STEPS            does one request in the main thread */
#include "tests/hosts/host.h"

enum { TRIAL_STEPS = 20 * 1000 * 1000 };

/* Their factors differ, so that the compiler cannot merge them. */
#define WORK(name, factor)                                            \
    static __attribute__((noinline, noclone)) void name(long steps) { \
        for (uint64_t value = 1; steps > 0; steps--) {                \
            value = value * (factor) + 1;                             \
            __asm__ volatile("" : "+r"(value));                       \
        }                                                             \
    }
WORK(trial, 6364136223846793005U)
WORK(first_quarter, 6364136223846793007U)
WORK(second_quarter, 6364136223846793009U)
WORK(third_quarter, 6364136223846793011U)
WORK(last_quarter, 6364136223846793013U)

static void *serve(void *steps) {
    first_quarter((long)steps / 4);
    second_quarter((long)steps / 4);
    third_quarter((long)steps / 4);
    last_quarter((long)steps / 4);
    return NULL;
}

static void rest(long pause_us) {
    if (pause_us > 0)
        usleep(random() % pause_us);
    else if (pause_us < 0)
        usleep(-pause_us - clock_us(CLOCK_MONOTONIC) % -pause_us);
}

static long steps_for(long length_us) {
    int64_t start_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    trial(TRIAL_STEPS);
    return length_us * TRIAL_STEPS / (clock_us(CLOCK_THREAD_CPUTIME_ID) - start_us);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "steps") == 0)
        return printf("%ld\n", steps_for(atol(argv[2]))) < 0;
    if (argc == 3 && strcmp(argv[1], "once") == 0)
        return serve((void *)atol(argv[2])) != NULL;
    MUST(argc == 5);
    long steps = steps_for(atol(argv[2]));
    for (int i = 0; i < atoi(argv[1]); i++) {
        rest(atol(argv[4]));
        join_thread(start_thread(serve, (void *)(steps * (i % 10 == 9 ? atol(argv[3]) : 1))));
    }
    return 0;
}
