/* Four threads share one CPU. Each computes, and often makes a system call that takes next to no
 * time. Prints the CPU time of those calls in ns. */
#include "tests/hosts/host.h"

#include <sched.h>

enum { ROUNDS = 5000, STEPS = 50000 };

static int64_t calls_us;

static __attribute__((noinline)) void call_cheaply(int fd) {
    int64_t start_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    MUST(write(fd, "x", 1) == 1);
    __atomic_fetch_add(&calls_us, clock_us(CLOCK_THREAD_CPUTIME_ID) - start_us, __ATOMIC_RELAXED);
}

static void *work(void *argument) {
    int fd = open("/dev/null", O_WRONLY);
    uint64_t state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS; i++) {
            state = state * 6364136223846793005U + 1;
            __asm__ volatile("" : "+r"(state));
        }
        call_cheaply(fd);
    }
    return argument;
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    MUST(sched_setaffinity(0, sizeof one, &one) == 0);
    run_threads(4, work);
    printf("call_cheaply %ld\n", calls_us * 1000);
    return 0;
}
