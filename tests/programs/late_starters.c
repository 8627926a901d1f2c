/* Programs whose threads may start on the timer clock, and must not stay on it or lose it.
 * Each prints the CPU time, in ns, of the function `measured`.
 *   late_starters loop PERIOD_US     a long loop on a timer follows brief threads of its routine
 *   late_starters mixed PERIOD_US    a timer starts very brief threads and longer ones in turn
 *   late_starters limited            the main thread forbids new timers, sleeps, and then works */
#include "tests/hosts/host.h"

enum { BRIEF_THREADS = 150, LOOPS = 300, MIXED_THREADS = 400 };

static long period_us;
static int64_t measured_us;

static __attribute__((noinline, noclone)) void measured(long length_us) {
    int64_t start_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    spin_marker(length_us);
    measured_us += clock_us(CLOCK_THREAD_CPUTIME_ID) - start_us;
}

static void await_period(void) {
    usleep(period_us - clock_us(CLOCK_MONOTONIC) % period_us);
}

static void *loop_or_work(void *loops) {
    if (loops == NULL)
        spin_marker(1200);
    for (long i = 0; i < (long)loops; i++) {
        await_period();
        measured(period_us / 4);
    }
    return NULL;
}

static void *work_if(void *is_long) {
    if (is_long != NULL)
        measured(1500);
    return NULL;
}

int main(int argc, char **argv) {
    MUST(argc >= 2);
    period_us = argc > 2 ? atol(argv[2]) : 1;
    if (strcmp(argv[1], "loop") == 0) {
        for (int i = 0; i < BRIEF_THREADS; i++) {
            usleep(random() % period_us);
            join_thread(start_thread(loop_or_work, NULL));
        }
        join_thread(start_thread(loop_or_work, (void *)LOOPS));
    } else if (strcmp(argv[1], "mixed") == 0) {
        for (long i = 0; i < MIXED_THREADS; i++) {
            await_period();
            join_thread(start_thread(work_if, (void *)(i % 2)));
        }
    } else {
        MUST(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
        usleep(20 * MS);
        usleep(MS);
        measured(300 * MS);
    }
    printf("%ld\n", (long)measured_us * 1000);
    return 0;
}
