/* Each start is compared with the last few, by its place between two ticks. By chance, one of them
 * lies near it. Starts in step with the tick find several, even if only some threads are in step,
 * or if a chain of threads repeats a few places. */
#include "agent/sources/cpu/tick_fairness.h"

#include <stdatomic.h>
#include <stddef.h>

enum {
    REMEMBERED_STARTS = 16,
    NEAR_DIVISOR = 2 * REMEMBERED_STARTS, /* of a tick, on either side */
    SMOOTHING = 16,
    ONE = 1024,             /* in the running means */
    MOST_MATCHES = 2 * ONE, /* about four standard deviations above chance */
    FIRST_MATCHES = 3 * ONE,
    MOST_PREEMPTED = ONE / 5,
};

static struct {
    _Atomic unsigned count;
    _Atomic int64_t starts_ns[REMEMBERED_STARTS];
    _Atomic int matches; /* these two are running means for a thread */
    _Atomic int preempted;
} threads = {.matches = FIRST_MATCHES};

static void add_to_mean(_Atomic int *mean, int count) {
    int before = *mean;
    *mean = before + (count * ONE - before) / SMOOTHING;
}

/* The threads of one burst start at nearly the same time, which says nothing about the tick. */
static bool is_match(int64_t now_ns, int64_t earlier_ns, int64_t tick_ns) {
    int64_t near_ns = tick_ns / NEAR_DIVISOR;
    int64_t gap_ns = now_ns - earlier_ns;
    return earlier_ns != 0 && gap_ns > near_ns && (gap_ns + near_ns) % tick_ns < 2 * near_ns;
}

void tick_fairness_add_start(int64_t now_ns, int64_t tick_ns) {
    int matches = 0;
    for (size_t i = 0; i < REMEMBERED_STARTS; i++)
        matches += is_match(now_ns, threads.starts_ns[i], tick_ns);
    threads.starts_ns[threads.count++ % REMEMBERED_STARTS] = now_ns;
    add_to_mean(&threads.matches, matches);
}

void tick_fairness_add_end(bool was_preempted) {
    add_to_mean(&threads.preempted, was_preempted);
}

bool tick_is_fair(void) {
    return threads.matches < MOST_MATCHES && threads.preempted < MOST_PREEMPTED;
}
