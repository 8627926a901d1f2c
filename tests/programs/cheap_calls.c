/* Four threads share one CPU. Each computes, and often makes a system call that takes next to no
 * time. Prints the CPU time of those calls in ns. */
#include "tests/hosts/host.h"

#include <sched.h>

enum { ROUNDS = 3000, STEPS = 50000, CALLS = 60 };

static int64_t calls_us;

/* Reading the CPU clock is such a call, and one at which the scheduler looks for another thread.
 * From the first reading to the last is the time of all calls but one. */
static __attribute__((noinline)) void call_cheaply(void) {
    int64_t start_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    int64_t end_us = start_us;
    for (int i = 1; i < CALLS; i++)
        end_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    __atomic_fetch_add(&calls_us, end_us - start_us, __ATOMIC_RELAXED);
}

static void *work(void *argument) {
    uint64_t state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS; i++) {
            state = state * 6364136223846793005U + 1;
            __asm__ volatile("" : "+r"(state));
        }
        call_cheaply();
    }
    return argument;
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    MUST(sched_setaffinity(0, sizeof one, &one) == 0);
    run_threads(4, work);
    printf("call_cheaply %ld\n", calls_us * 1000 * CALLS / (CALLS - 1));
    return 0;
}
