// Measures from inside how long a profiler's samples stop a program (x86-64).
// It walks ever-changing call chains, 32 deep, through 256 functions, and reads the cycle counter
// all the while: a jump in the counter is a pause. Run it at 4000 Hz or more, so that samples
// outnumber the scheduler's ticks. On a noisy machine, alternate short runs of the contenders
// and take the median of the paired ratios.
// Usage: pause [SECONDS]    Prints: pauses, median ns, 90th percentile ns, 99th percentile ns
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

enum { DEPTH = 32, PATHS = 4096, MAX_PAUSES = 1 << 20, MIN_PAUSE_CYCLES = 5000 };

typedef void step_fn(unsigned depth, uint64_t path);

static step_fn *const steps[256];
static uint64_t pauses[MAX_PAUSES], last_cycle;
static size_t pause_count;

static inline void watch(void) {
    uint64_t now = __rdtsc();
    if (now - last_cycle > MIN_PAUSE_CYCLES && pause_count < MAX_PAUSES)
        pauses[pause_count++] = now - last_cycle;
    last_cycle = now;
}

static inline uint64_t mix(uint64_t value) {
    return value * 6364136223846793005ULL + 1442695040888963407ULL;
}

// Like real stacks, the chains share their outer frames and differ in the inner eight.
#define STEP(n)                                                                  \
    __attribute__((noipa)) static void step_##n(unsigned depth, uint64_t path) { \
        volatile char frame[16 + 0x##n];                                         \
        frame[0] = (char)depth;                                                  \
        if (depth == 0)                                                          \
            for (int i = 0; i < 200; i++)                                        \
                watch();                                                         \
        else if (depth > 8)                                                      \
            steps[depth](depth - 1, path);                                       \
        else                                                                     \
            steps[mix(path) >> 56](depth - 1, mix(path));                        \
        (void)frame[0];                                                          \
    }
#define NAME(n) step_##n,
/* clang-format off */
#define ROW(X, h) X(h##0) X(h##1) X(h##2) X(h##3) X(h##4) X(h##5) X(h##6) X(h##7) \
                  X(h##8) X(h##9) X(h##a) X(h##b) X(h##c) X(h##d) X(h##e) X(h##f)
#define ALL(X) ROW(X, 0) ROW(X, 1) ROW(X, 2) ROW(X, 3) ROW(X, 4) ROW(X, 5) ROW(X, 6) ROW(X, 7) \
               ROW(X, 8) ROW(X, 9) ROW(X, a) ROW(X, b) ROW(X, c) ROW(X, d) ROW(X, e) ROW(X, f)
/* clang-format on */
ALL(STEP)
static step_fn *const steps[256] = {ALL(NAME)};

static double wall_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

int main(int argc, char **argv) {
    double duration = (argc > 1 ? atof(argv[1]) : 1) * 1e9, start = wall_ns();
    uint64_t first_cycle = last_cycle = __rdtsc();
    for (uint64_t round = 0; wall_ns() - start < duration; round++)
        steps[0](DEPTH, round % PATHS);
    double ns_per_cycle = (wall_ns() - start) / (double)(__rdtsc() - first_cycle);

    qsort(pauses, pause_count, sizeof pauses[0], ascending);
    uint64_t median = pauses[pause_count / 2];
    uint64_t high = pauses[pause_count * 9 / 10];
    uint64_t highest = pauses[pause_count * 99 / 100];
    printf("%zu %.0f %.0f %.0f\n", pause_count, (double)median * ns_per_cycle,
           (double)high * ns_per_cycle, (double)highest * ns_per_cycle);
    return 0;
}
