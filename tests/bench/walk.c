/* Times a warm walk against a plain, bounds-checked frame-pointer walk of the same stack, with
 * the rules of our decoder and with those of libunwind, and a cold walk with each. The
 * contenders alternate, and medians are printed. Built with frame pointers, so that both work; the
 * rules then count from the frame pointer, which is the slower kind. */
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"
#include "unwind/rule_cache.h"

#include <string.h>
#include <time.h>

enum { CAPACITY = 2048, ROUNDS = 101, FRAMES_PER_ROUND = 100000, FUNCTIONS = 256 };

typedef void step_function(unsigned depth, uint64_t path);

static step_function *const steps[FUNCTIONS];
static struct unwind_space space;
static volatile unwind_frame plain_frames[CAPACITY];
static const char *shape;

static __attribute__((noinline)) size_t walk_plainly(const ucontext_t *context) {
    (void)context;
    const uintptr_t *record = __builtin_frame_address(0);
    size_t depth = 0;
    while (depth < CAPACITY) {
        plain_frames[depth++] = record[1];
        const uintptr_t *next = (const uintptr_t *)record[0];
        if (next <= record || (uintptr_t)(next + 2) > space.stacks[0].end)
            break;
        record = next;
    }
    return depth;
}

static size_t walk_by_rules(const ucontext_t *context) {
    static unwind_frame frames[CAPACITY];
    struct unwind_result result = unwind_walk(&space, context, frames, CAPACITY);
    CHECK(result.stop == UNWIND_STOP_COMPLETE);
    return result.depth;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_a_frame(size_t (*walk)(const ucontext_t *), const ucontext_t *context) {
    size_t walked = 0;
    double start = now();
    while (walked < FRAMES_PER_ROUND)
        walked += walk(context);
    return (now() - start) / (double)walked;
}

static double time_a_miss(const ucontext_t *context) {
    memset(&rule_cache, 0, sizeof rule_cache);
    double start = now();
    walk_by_rules(context);
    return (now() - start) / rule_cache.added;
}

static int ascending(const void *one, const void *other) {
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

static double median(double *values) {
    qsort(values, ROUNDS, sizeof values[0], ascending);
    return values[ROUNDS / 2];
}

static __attribute__((noinline)) void measure(void) {
    ucontext_t context;
    getcontext(&context);
    enum { AUTO, PLAIN, OVER_PLAIN, DWARF, OVER_AUTO, AUTO_MISS, DWARF_MISS, COLUMNS };
    double times[COLUMNS][ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        test_space_init(UNWIND_DWARF);
        times[DWARF_MISS][i] = time_a_miss(&context);
        times[DWARF][i] = time_a_frame(walk_by_rules, &context);
        test_space_init(UNWIND_AUTO);
        times[AUTO_MISS][i] = time_a_miss(&context);
        times[AUTO][i] = time_a_frame(walk_by_rules, &context);
        times[PLAIN][i] = time_a_frame(walk_plainly, &context);
        times[OVER_PLAIN][i] = times[AUTO][i] / times[PLAIN][i];
        times[OVER_AUTO][i] = times[DWARF][i] / times[AUTO][i];
    }
    printf("%-9s %6zu", shape, walk_by_rules(&context));
    for (int column = 0; column < COLUMNS; column++)
        printf(" %10.2f", median(times[column]));
    printf("\n");
}

/* Path 0 gives each function one caller. Any other picks callers at random. */
static uint64_t next_function(unsigned depth, uint64_t *path) {
    return (*path == 0 ? depth : check_random(path)) % FUNCTIONS;
}

#define STEP(n)                                                                     \
    static __attribute__((noinline)) void step_##n(unsigned depth, uint64_t path) { \
        volatile char frame[16 + 0x##n / 4];                                        \
        frame[0] = (char)0x##n;                                                     \
        uint64_t next = next_function(depth, &path);                                \
        depth == 0 ? measure() : steps[next](depth - 1, path);                      \
        (void)frame[0];                                                             \
    }
#define NAME(n) step_##n,
#define FOUR(X, h, a, b, c, d) X(h##a) X(h##b) X(h##c) X(h##d)
#define ROW(X, h) \
    FOUR(X, h, 0, 1, 2, 3) FOUR(X, h, 4, 5, 6, 7) FOUR(X, h, 8, 9, a, b) FOUR(X, h, c, d, e, f)
#define ROWS(X, a, b, c, d) ROW(X, a) ROW(X, b) ROW(X, c) ROW(X, d)
#define ALL(X) ROWS(X, 0, 1, 2, 3) ROWS(X, 4, 5, 6, 7) ROWS(X, 8, 9, a, b) ROWS(X, c, d, e, f)
ALL(STEP)
static step_function *const steps[FUNCTIONS] = {ALL(NAME)};

int main(void) {
    static const unsigned depths[] = {1018, 122, 26};
    space = test_space();
    printf("%-9s %6s %10s %10s %10s %10s %10s %10s %10s\n", "callers", "frames", "auto, ns",
           "plain fp", "auto/plain", "dwarf, ns", "dwarf/auto", "auto miss", "dwarf miss");
    for (uint64_t path = 0; path < 2; path++) {
        shape = path == 0 ? "usual" : "scattered";
        for (size_t i = 0; i < sizeof depths / sizeof depths[0]; i++)
            steps[(depths[i] + 1) % FUNCTIONS](depths[i], path);
    }
    return 0;
}
