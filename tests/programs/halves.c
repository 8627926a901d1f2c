/* Starts many threads. Each works for some milliseconds, half in one function and half in
 * another, and all end together. Prints the time of that work in ns.
 * Usage: halves THREADS MICROSECONDS */
#include "tests/hosts/host.h"

#include <semaphore.h>

static pthread_barrier_t together;
static long half_us;

/* Each returns its own address, so that the compiler cannot merge them. */
#define HALF(name)                                       \
    static __attribute__((noinline)) void *name(void) {  \
        return spin_marker(half_us) > 0 ? (name) : NULL; \
    }
HALF(first_half)
HALF(second_half)

/* Threads take turns, as one that starts when another is preempted starts just after a tick. */
static void *work(void *turn_is_over) {
    MUST(first_half() != second_half() && sem_post(turn_is_over) == 0);
    pthread_barrier_wait(&together);
    return NULL;
}

int main(int argc, char **argv) {
    static pthread_t threads[1000];
    static sem_t turn_is_over;
    MUST(argc == 3 && atoi(argv[1]) <= COUNT(threads) && sem_init(&turn_is_over, 0, 0) == 0);
    int count = atoi(argv[1]);
    half_us = atol(argv[2]) / 2;
    MUST(pthread_barrier_init(&together, NULL, count) == 0);
    for (int i = 0; i < count; i++) {
        threads[i] = start_thread(work, &turn_is_over);
        MUST(sem_wait(&turn_is_over) == 0);
    }
    for (int i = 0; i < count; i++)
        join_thread(threads[i]);
    printf("%ld\n", (long)host_spun_us * 1000);
    return 0;
}
