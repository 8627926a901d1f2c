#include "tools/profile/slices.h"

#include <sys/param.h>

#include "tools/base/local_time.h"

#define MS UINT64_C(1000000)
#define MINUTE (60000 * MS)
#define HOUR (60 * MINUTE)
/* In a shorter slice, the chance of sampling would pass for a spike. */
#define NARROWEST_SLICE_NS (250 * MS)
/* Only a damaged file reaches it, and up to there no sum overflows. */
#define LATEST_NS (UINT64_MAX / 8)

enum { MOST_SLICES_IN_ROW = 256, MOST_MOMENTS = 1 << 17 };

static uint64_t find_row_ns(uint64_t length_ns, size_t most_rows) {
    static const uint64_t round_ns[] = {
        10 * MS,   20 * MS,    50 * MS,    100 * MS,    200 * MS,    500 * MS,
        1000 * MS, 2000 * MS,  5000 * MS,  10000 * MS,  15000 * MS,  30000 * MS,
        MINUTE,    2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
        HOUR,      2 * HOUR,   3 * HOUR,   6 * HOUR,    12 * HOUR,   24 * HOUR,
    };
    uint64_t row_ns = 0;
    for (size_t step = 0; row_ns == 0 || row_ns < length_ns / most_rows; step++) {
        row_ns = step < COUNT_OF(round_ns) ? round_ns[step] : 2 * row_ns;
    }
    return row_ns;
}

struct profile_grid slices_plan(const struct time_span *span, const struct profile_filter *filter,
                                size_t most_rows) {
    /* A service may have been paused for days. */
    bool starts_late = span->first_sample_ns > span->until_ns / 2 && span->first_sample_ns > MINUTE;
    uint64_t from_ns = MAX(filter->from_ns, starts_late ? span->first_sample_ns : span->from_ns);
    uint64_t until_ns =
        MIN(filter->until_ns > 0 ? filter->until_ns : UINT64_MAX, span->until_ns - 1);
    struct profile_grid grid = {.from_ns = MIN(from_ns, LATEST_NS)};
    grid.until_ns = MAX(MIN(until_ns, LATEST_NS), grid.from_ns + 1);
    grid.row_ns = find_row_ns(grid.until_ns - grid.from_ns, most_rows);
    grid.slice_ns = grid.row_ns;
    while (grid.slice_ns / 2 >= NARROWEST_SLICE_NS &&
           grid.row_ns / grid.slice_ns < MOST_SLICES_IN_ROW) {
        grid.slice_ns /= 2;
    }
    grid.follows_clock = time_range_has(&filter->range, BOUND_CLOCK) ||
                         (span->until_ns > MINUTE && span->start_real_ns > 0);
    if (grid.follows_clock) {
        int64_t offset_ns = local_time_offset_ns((int64_t)(span->start_real_ns + grid.from_ns));
        grid.phase_ns = (span->start_real_ns + (uint64_t)offset_ns) % grid.row_ns;
    }
    return grid;
}

static void add_to_slice(struct builder *builder, struct profile_moment moment) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->slices, slices_index(&profile->grid, moment.time_ns),
                                moment.sample, profile->timeline.count);
    if (index == profile->timeline.count) {
        *ARRAY_APPEND(profile->timeline) = moment;
    } else {
        profile->timeline.items[index].weight += moment.weight;
    }
}

/* It works in place, as no moment moves to a higher index. */
static void widen(struct builder *builder) {
    struct profile *profile = builder->profile;
    size_t count = profile->timeline.count;
    profile->grid.slice_ns *= 2;
    profile->timeline.count = 0;
    map_free(&builder->slices);
    for (size_t index = 0; index < count; index++) {
        add_to_slice(builder, profile->timeline.items[index]);
    }
}

void slices_add(struct builder *builder, struct profile_moment moment, uint64_t length_ns) {
    const struct profile_grid *grid = &builder->profile->grid;
    if (grid->row_ns == 0) {
        return;
    }
    uint64_t end_ns = MIN(MAX(moment.time_ns, grid->from_ns), grid->until_ns);
    uint64_t time_ns = end_ns - MIN(length_ns, end_ns - grid->from_ns);
    do {
        uint64_t next_ns = (slices_index(grid, time_ns) + 1) * grid->slice_ns - grid->phase_ns;
        uint64_t part =
            next_ns >= end_ns
                ? moment.weight
                : (uint64_t)((long double)moment.weight * (next_ns - time_ns) / (end_ns - time_ns));
        add_to_slice(builder, (struct profile_moment){MIN(time_ns, grid->until_ns - 1), part,
                                                      moment.sample});
        moment.weight -= part;
        time_ns = next_ns;
    } while (time_ns < end_ns);
    if (builder->profile->timeline.count > MOST_MOMENTS && grid->slice_ns < grid->row_ns) {
        widen(builder);
    }
}
