/* Threads that do little but take one mutex. The arguments are their number, and the steps of work
 * inside the lock and outside it. Prints the nanoseconds from one lock to the next. */
#include "tests/hosts/host.h"

#define DURATION (400 * MS)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(64) long total;
static _Alignas(64) _Atomic int is_over;
static long steps;

static void work(void) {
    uint64_t value = 1;
    for (long i = 0; i < steps; i++) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static void *contend(void *unused) {
    while (!is_over) {
        pthread_mutex_lock(&mutex);
        total++;
        work();
        pthread_mutex_unlock(&mutex);
        work();
    }
    return unused;
}

int main(int count, char **arguments) {
    pthread_t threads[64];
    MUST(count == 3);
    long thread_count = strtol(arguments[1], NULL, 10);
    steps = strtol(arguments[2], NULL, 10);
    MUST(thread_count <= COUNT(threads));
    int64_t start = clock_us(CLOCK_MONOTONIC);
    for (long i = 0; i < thread_count; i++)
        threads[i] = start_thread(contend, NULL);
    usleep(DURATION);
    is_over = 1;
    for (long i = 0; i < thread_count; i++)
        join_thread(threads[i]);
    printf("lock %.2f\n", 1e3 * (double)(clock_us(CLOCK_MONOTONIC) - start) / (double)total);
    return 0;
}
