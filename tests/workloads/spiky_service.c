/* A service that is nearly idle, but for one spike in which rebuild_index sorts with libc's qsort.
 * It prints when the spike began and ended, in nanoseconds since 1970. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { REQUESTS = 60, PAUSE_US = 20000, KEYS = 20000, SPIKE_CPU_NS = 200000000 };

static int keys[KEYS];

static long long now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int compare_keys(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

__attribute__((noinline)) static void handle_request(void) {
    for (int index = 0; index < KEYS; index++) {
        keys[index] = (int)(random() % KEYS);
    }
}

__attribute__((noinline)) static void rebuild_index(void) {
    long long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + SPIKE_CPU_NS;
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        qsort(keys, KEYS, sizeof(*keys), compare_keys);
    }
}

__attribute__((noinline)) static void expire_cache(void) {
    long long start_ns = now_ns(CLOCK_REALTIME);
    rebuild_index();
    printf("%lld %lld\n", start_ns, now_ns(CLOCK_REALTIME));
}

int main(void) {
    for (int request = 0; request < REQUESTS; request++) {
        handle_request();
        if (request == REQUESTS / 2) {
            expire_cache();
        }
        usleep(PAUSE_US);
    }
    return 0;
}
