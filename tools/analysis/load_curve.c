#include "tools/analysis/load_curve.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/charges.h"
#include "tools/base/map.h"
#include "tools/profile/slices.h"

/* A spike is at least this many times the median. */
#define SPIKE_RATIO 1.5

struct tally {
    const struct profile *profile;
    struct load_curve *curve;
    uint64_t first_slice;
    size_t slice_count;
    uint64_t *slices;
    struct map cells; /* by row and function, to `weights` */
    ARRAY(uint64_t) weights;
};

/* Where the row or slice of this length and index begins, within the grid. */
static uint64_t edge_ns(const struct profile_grid *grid, uint64_t length_ns, uint64_t index) {
    return MIN(MAX(index * length_ns, grid->from_ns + grid->phase_ns) - grid->phase_ns,
               grid->until_ns);
}

static void add_rows(struct load_curve *curve, const struct profile_grid *grid) {
    for (uint64_t index = (grid->from_ns + grid->phase_ns) / grid->row_ns;
         edge_ns(grid, grid->row_ns, index) < grid->until_ns; index++) {
        *ARRAY_APPEND(curve->rows) =
            (struct load_row){.from_ns = edge_ns(grid, grid->row_ns, index),
                              .until_ns = edge_ns(grid, grid->row_ns, index + 1),
                              .function = PROFILE_NONE};
    }
}

static void add_moment(struct tally *tally, const struct profile_moment *moment,
                       const struct charge *charges) {
    const struct profile *profile = tally->profile;
    const struct profile_grid *grid = &profile->grid;
    uint64_t time_ns = MIN(MAX(moment->time_ns, grid->from_ns), grid->until_ns - 1);
    uint64_t row_index =
        (time_ns + grid->phase_ns) / grid->row_ns - (grid->from_ns + grid->phase_ns) / grid->row_ns;
    struct load_row *row = &tally->curve->rows.items[row_index];
    uint32_t stack = profile->samples.items[moment->sample].stack;
    if (tally->curve->leaves_out_blocked && profile_is_blocked(profile, stack)) {
        row->blocked += moment->weight;
        return;
    }
    uint64_t *slice = &tally->slices[slices_index(grid, time_ns) - tally->first_slice];
    /* Unsampled time is written in lumps, later than it was used. */
    if (profile_stack_location(profile, stack)->mark != PROFILE_MARK_UNSAMPLED) {
        *slice += moment->weight;
    }
    row->weight += moment->weight;
    row->peak = MAX(row->peak, *slice);
    struct charge charge = charges[stack];
    uint32_t function =
        profile_stack_location(profile, charge.stack)->frames[charge.frame].function;
    uint32_t cell = map_intern(&tally->cells, row_index, function, tally->weights.count);
    uint64_t *weight =
        cell == tally->weights.count ? ARRAY_APPEND(tally->weights) : &tally->weights.items[cell];
    *weight += moment->weight;
    if (*weight > row->function_weight) {
        row->function = function;
        row->function_weight = *weight;
    }
}

static int compare_weights(const void *left, const void *right) {
    uint64_t one = *(const uint64_t *)left;
    uint64_t other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

static uint64_t find_median(const struct tally *tally) {
    uint64_t *sorted = memory_zeroed(tally->slice_count, sizeof(*sorted));
    memcpy(sorted, tally->slices, tally->slice_count * sizeof(*sorted));
    qsort(sorted, tally->slice_count, sizeof(*sorted), compare_weights);
    uint64_t median = sorted[tally->slice_count / 2];
    free(sorted);
    return median;
}

static void find_spike(const struct tally *tally) {
    const struct profile_grid *grid = &tally->profile->grid;
    const uint64_t *slices = tally->slices;
    size_t first = 0;
    for (size_t index = 1; index < tally->slice_count; index++) {
        first = slices[index] > slices[first] ? index : first;
    }
    uint64_t median = find_median(tally);
    if ((double)slices[first] <= SPIKE_RATIO * (double)median) {
        return;
    }
    uint64_t level = median + (slices[first] - median) / 3;
    size_t end = first + 1;
    while (first > 0 && slices[first - 1] > level) {
        first--;
    }
    while (end < tally->slice_count && slices[end] > level) {
        end++;
    }
    tally->curve->spike_from_ns = edge_ns(grid, grid->slice_ns, tally->first_slice + first);
    tally->curve->spike_until_ns = edge_ns(grid, grid->slice_ns, tally->first_slice + end);
}

void load_curve_build(struct load_curve *curve, const struct profile *profile) {
    const struct profile_grid *grid = &profile->grid;
    *curve =
        (struct load_curve){.leaves_out_blocked = profile->event_type.includes_sleep &&
                                                  profile->event_type.view != EVENT_VIEW_BLOCKED};
    struct tally tally = {
        .profile = profile, .curve = curve, .first_slice = slices_index(grid, grid->from_ns)};
    tally.slice_count = slices_index(grid, grid->until_ns - 1) - tally.first_slice + 1;
    tally.slices = memory_zeroed(tally.slice_count, sizeof(*tally.slices));
    struct charge *charges = charges_find(profile);
    add_rows(curve, grid);
    for (size_t index = 0; index < profile->timeline.count; index++) {
        add_moment(&tally, &profile->timeline.items[index], charges);
    }
    find_spike(&tally);
    free(charges);
    free(tally.weights.items);
    map_free(&tally.cells);
    free(tally.slices);
}

void load_curve_free(struct load_curve *curve) {
    free(curve->rows.items);
}
