/* Waits twice where the agent has no wrapper and then once where it has, with no work in between.
 * Prints how long each took, in ns. */
#include "tests/hosts/host.h"

#define KEEP __attribute__((noinline))

static int wait_for_own_mutex(long us) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int64_t end_us = clock_us(CLOCK_REALTIME) + us;
    (void)pthread_mutex_trylock(&mutex); /* only the first call gets it */
    return pthread_mutex_timedlock(&mutex,
                                   &(struct timespec){end_us / 1000000, end_us % 1000000 * 1000});
}

KEEP static void first_wait(void) {
    MUST(wait_for_own_mutex(300 * MS) == ETIMEDOUT);
}

KEEP static void second_wait(void) {
    MUST(wait_for_own_mutex(400 * MS) == ETIMEDOUT);
}

KEEP static void third_wait(void) {
    MUST(usleep(200 * MS) == 0);
}

int main(void) {
    void (*const waits[])(void) = {first_wait, second_wait, third_wait};
    const char *const names[] = {"first_wait", "second_wait", "third_wait"};
    for (int i = 0; i < COUNT(waits); i++) {
        int64_t start_us = clock_us(CLOCK_MONOTONIC);
        waits[i]();
        printf("%s %ld\n", names[i], (clock_us(CLOCK_MONOTONIC) - start_us) * 1000);
    }
    return 0;
}
