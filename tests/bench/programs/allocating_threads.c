/* Prints the best nanoseconds of CPU time for a malloc with its free, with ARGV[1] threads at it.
 */
#include "tests/hosts/host.h"

enum { CALLS = 200000, ROUNDS = 60, LIVE = 4096 };

static _Atomic int64_t best_sum_us;

static void *allocate(void *unused) {
    void *volatile blocks[LIVE] = {0};
    int64_t best_us = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
        for (unsigned i = 0; i < CALLS; i++) {
            free(blocks[i % LIVE]);
            blocks[i % LIVE] = malloc(16 + i * 16 % 256);
        }
        int64_t used_us = clock_us(CLOCK_THREAD_CPUTIME_ID) - start_us;
        best_us = used_us < best_us ? used_us : best_us;
    }
    best_sum_us += best_us;
    return unused;
}

int main(int argc, char **argv) {
    MUST(argc == 2);
    int threads = atoi(argv[1]);
    run_threads(threads, allocate);
    printf("malloc %.2f\n", 1e3 * (double)best_sum_us / threads / CALLS);
    return 0;
}
