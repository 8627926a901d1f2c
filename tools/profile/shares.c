#include "tools/profile/shares.h"

#include <sys/param.h>

/* Only a damaged file reaches it, and up to there no sum of times overflows. */
#define LATEST_NS (UINT64_MAX / 4)

/* A cell begins at the first time that is read, so the same bytes always give the same cells. */
static struct profile_cells *place_cells(struct builder *builder, uint64_t time_ns) {
    struct profile_cells *cells = &builder->profile->cells;
    if (cells->length_ns == 0) {
        cells->length_ns = builder->options->cell_ns;
        cells->phase_ns = cells->length_ns - time_ns % cells->length_ns;
    }
    return cells;
}

static struct profile_share *find_share(struct builder *builder, uint64_t cell, uint32_t sample) {
    struct profile *profile = builder->profile;
    uint32_t index = map_intern(&builder->shares, cell, sample, profile->shares.count);
    if (index == profile->shares.count) {
        *ARRAY_APPEND(profile->shares) = (struct profile_share){.cell = cell, .sample = sample};
    }
    return &profile->shares.items[index];
}

void shares_cover(struct builder *builder, uint64_t time_ns) {
    if (builder->options->cell_ns > 0) {
        time_ns = MIN(time_ns, LATEST_NS);
        struct profile_cells *cells = place_cells(builder, time_ns);
        cells->from_ns = cells->until_ns > 0 ? MIN(cells->from_ns, time_ns) : time_ns;
        cells->until_ns = MAX(cells->until_ns, time_ns + 1);
    }
}

static uint64_t part_of(uint64_t weight, uint64_t part_ns, uint64_t length_ns) {
    return (uint64_t)((unsigned __int128)weight * part_ns / length_ns);
}

void shares_add(struct builder *builder, struct profile_moment moment, uint64_t length_ns,
                double count) {
    if (builder->options->cell_ns == 0) {
        return;
    }
    const struct profile_cells *cells = &builder->profile->cells;
    uint64_t end_ns = MIN(moment.time_ns, LATEST_NS);
    uint64_t start_ns = end_ns - MIN(length_ns, end_ns);
    shares_cover(builder, start_ns);
    shares_cover(builder, end_ns);
    uint64_t first = shares_cell(cells, start_ns);
    uint64_t last = shares_cell(cells, end_ns);
    uint64_t rest = moment.weight;
    if (last > first) {
        uint64_t head_ns = shares_cell_start(cells, first + 1) - start_ns;
        uint64_t head = part_of(moment.weight, head_ns, end_ns - start_ns);
        find_share(builder, first, moment.sample)->amount.weight += head;
        rest -= head;
    }
    if (last > first + 1) {
        uint64_t each = part_of(moment.weight, cells->length_ns, end_ns - start_ns);
        find_share(builder, first + 1, moment.sample)->step.weight += each;
        find_share(builder, last, moment.sample)->step.weight -= each;
        rest -= each * (last - first - 1);
    }
    struct profile_share *share = find_share(builder, last, moment.sample);
    share->amount.weight += rest;
    share->amount.count += count;
}

void shares_step(struct builder *builder, struct profile_moment moment, double count) {
    if (builder->options->cell_ns > 0) {
        uint64_t time_ns = MIN(moment.time_ns, LATEST_NS);
        uint64_t cell = shares_cell(place_cells(builder, time_ns), time_ns);
        struct profile_share *share = find_share(builder, cell, moment.sample);
        share->step.weight += moment.weight;
        share->step.count += count;
    }
}
