/* Waits, and then runs two equal functions, over and over. Prints the CPU time of each in ns.
 * Usage: equal_halves timer|unwrapped PERIOD_US WORK_US ROUNDS [IDLE_THREADS]
 *
 * `timer` wakes at each multiple of the period, as audio and control loops do. `unwrapped` waits
 * for about a period in a call that the agent does not wrap. */
#include "tests/hosts/host.h"

#define KEEP __attribute__((noinline))

enum { TRIAL_STEPS = 5000000 };

static inline __attribute__((always_inline)) void compute(long steps, uint64_t state) {
    for (long i = 0; i < steps; i++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

KEEP static void first(long steps) {
    compute(steps, 1);
}

KEEP static void second(long steps) {
    compute(steps, 2);
}

static long steps_in(long us) {
    int64_t start_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    compute(TRIAL_STEPS, 3);
    return (long)(us * (int64_t)TRIAL_STEPS / (clock_us(CLOCK_THREAD_CPUTIME_ID) - start_us));
}

static struct timespec instant(int64_t us) {
    return (struct timespec){us / 1000000, us % 1000000 * 1000};
}

static void wait_unwrapped(long us) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct timespec end = instant(clock_us(CLOCK_REALTIME) + us * 3 / 4 + random() % (us / 2));
    (void)pthread_mutex_trylock(&mutex); /* only the first call gets it */
    MUST(pthread_mutex_timedlock(&mutex, &end) == ETIMEDOUT);
}

static void *idle(void *argument) {
    pause();
    return argument;
}

int main(int argc, char **argv) {
    MUST(argc >= 5);
    long period_us = atol(argv[2]);
    long steps = steps_in(atol(argv[3]));
    for (long i = argc > 5 ? atol(argv[5]) : 0; i > 0; i--)
        start_thread(idle, NULL);
    int64_t first_us = 0;
    int64_t second_us = 0;
    int64_t next_us = clock_us(CLOCK_MONOTONIC);
    for (long round = atol(argv[4]); round > 0; round--) {
        struct timespec next = instant(next_us += period_us);
        if (strcmp(argv[1], "timer") == 0)
            MUST(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL) == 0);
        else
            wait_unwrapped(period_us);
        int64_t start_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
        first(steps);
        int64_t middle_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
        second(steps);
        second_us += clock_us(CLOCK_THREAD_CPUTIME_ID) - middle_us;
        first_us += middle_us - start_us;
    }
    printf("first %ld\nsecond %ld\n", first_us * 1000, second_us * 1000);
    return 0;
}
