#include "tools/analysis/throttling.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

struct span {
    uint64_t since_ns;
    uint64_t until_ns;
    const struct profile_throttling *figures;
};

static int compare_spans(const void *left_pointer, const void *right_pointer) {
    const struct span *left = left_pointer;
    const struct span *right = right_pointer;
    return (left->since_ns > right->since_ns) - (left->since_ns < right->since_ns);
}

static uint64_t part_of(uint64_t whole, double share) {
    return (uint64_t)round((double)MIN(whole, INT64_MAX) * share);
}

static struct span *sort_spans(const struct profile *profile) {
    struct span *spans = memory_zeroed(profile->throttlings.count, sizeof(*spans));
    for (size_t index = 0; index < profile->throttlings.count; index++) {
        const struct profile_throttling *next = &profile->throttlings.items[index];
        spans[index] = (struct span){profile_time_ns(profile, next->process, next->since_us),
                                     profile_time_ns(profile, next->process, next->until_us), next};
    }
    qsort(spans, profile->throttlings.count, sizeof(*spans), compare_spans);
    return spans;
}

struct throttling throttling_sum(const struct profile *profile) {
    size_t count = profile->throttlings.count;
    struct throttling sum = {0};
    struct span *spans = sort_spans(profile);
    uint64_t *covered_ns = memory_zeroed(count, sizeof(*covered_ns));
    struct map groups = {0};
    for (const struct span *span = spans; span < spans + count; span++) {
        const struct profile_throttling *figures = span->figures;
        uintptr_t host = (uintptr_t)profile->processes.items[figures->process].host;
        uint64_t *covered = &covered_ns[map_intern(&groups, figures->group, host, groups.count)];
        uint64_t since_ns = MAX(span->since_ns, *covered);
        if (since_ns < span->until_ns) {
            double share =
                (double)(span->until_ns - since_ns) / (double)(span->until_ns - span->since_ns);
            sum.periods += part_of(figures->periods, share);
            sum.throttled_periods += part_of(figures->throttled_periods, share);
            sum.throttled_ns += part_of(figures->throttled_ns, share);
            *covered = span->until_ns;
        }
    }
    map_free(&groups);
    free(covered_ns);
    free(spans);
    return sum;
}
