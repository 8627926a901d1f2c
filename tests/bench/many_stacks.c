/* Four threads take random paths through 256 functions, so nearly every sample has a stack of its
 * own. Each thread runs for 2.8 CPU-seconds. */
#include <pthread.h>
#include <stdint.h>
#include <time.h>

enum { THREADS = 4, RUN_MS = 2800, LEAST_DEPTH = 8, MORE_DEPTH = 16, SPINS = 20000, STEPS = 256 };

typedef uint64_t step(uint64_t state, unsigned depth);
static step *const steps[STEPS];

static inline uint64_t next_state(uint64_t state) {
    return state * UINT64_C(6364136223846793005) + 1;
}

static __attribute__((noinline)) uint64_t spin(uint64_t state) {
    for (unsigned turn = 0; turn < SPINS; turn++) {
        state = next_state(state) ^ state >> 32;
    }
    return state;
}

// clang-format off
#define FOUR(make, n) make(n##0) make(n##1) make(n##2) make(n##3)
#define SIXTEEN(make, n) FOUR(make, n##0) FOUR(make, n##1) FOUR(make, n##2) FOUR(make, n##3)
#define MANY(make, n) SIXTEEN(make, n##0) SIXTEEN(make, n##1) SIXTEEN(make, n##2) SIXTEEN(make, n##3)
#define ALL(make) MANY(make, 0) MANY(make, 1) MANY(make, 2) MANY(make, 3)
#define DEFINE(n)                                                                          \
    static uint64_t step_##n(uint64_t state, unsigned depth) {                             \
        return (depth ? steps[state >> 56](next_state(state), depth - 1) : spin(state)) ^ 1##n; \
    }
#define LIST(n) step_##n,
ALL(DEFINE)
static step *const steps[STEPS] = {ALL(LIST)};
// clang-format on

static void *run(void *seed) {
    uint64_t *state = seed;
    struct timespec used = {0};
    while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < RUN_MS) {
        *state = steps[0](*state, LEAST_DEPTH + (unsigned)(*state >> 40) % MORE_DEPTH);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    for (unsigned index = 0; index < THREADS; index++) {
        seeds[index] = index;
        pthread_create(&threads[index], NULL, run, &seeds[index]);
    }
    for (unsigned index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
    return 0;
}
