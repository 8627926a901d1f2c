#include "tools/export/html_live.h"

#include <math.h>
#include <sys/param.h>

#include "tools/base/map.h"

enum { SLICE_BITS = 16 };

static uint32_t slice_of(struct html_axis axis, uint64_t time_ns) {
    return (uint32_t)((MIN(MAX(time_ns, axis.start_ns), axis.last_ns) - axis.start_ns) /
                      axis.slice_ns);
}

/* Returns false if the block is live at the end of no range. */
static bool place_block(const struct profile_block *block, const struct profile_filter *filter,
                        struct html_axis axis, struct html_heap_cell *place) {
    uint64_t until_ns = filter->until_ns > 0 ? filter->until_ns : PROFILE_NEVER;
    bool is_freed = block->freed_ns < until_ns;
    uint32_t allocated = slice_of(axis, block->allocated_ns);
    uint32_t born = MAX(slice_of(axis, block->born_ns), allocated);
    uint32_t freed = slice_of(axis, block->freed_ns);
    *place = (struct html_heap_cell){.is_earlier = block->allocated_ns < axis.start_ns,
                                     .delay = born - allocated,
                                     .lifetime = is_freed ? freed - allocated : 0};
    return block->allocated_ns >= filter->from_ns && (!is_freed || freed > born);
}

void html_live_weigh(struct html_entry *entries, struct html_weights weights) {
    const struct profile *profile = weights.profile;
    for (size_t index = 0; index < weights.count; index++) {
        entries[index].weight = 0;
    }
    for (size_t index = 0; index < profile->blocks.count; index++) {
        const struct profile_block *block = &profile->blocks.items[index];
        struct html_heap_cell place;
        if (place_block(block, weights.live_filter, weights.axis, &place)) {
            entries[block->sample].weight += block->weight;
        }
    }
}

static struct profile_estimate estimate_block(const struct profile_block *block, bool is_counted) {
    double blocks = block->size > 0 ? (double)block->weight / (double)block->size : 1;
    double missed = (double)(block->weight - MIN(block->size, block->weight));
    return (struct profile_estimate){
        .variance = is_counted ? blocks * fmax(blocks - 1, 0) : (double)block->weight * missed,
        .blocks = blocks,
        .young_blocks = block->freed_ns < block->allocated_ns + PROFILE_YOUNG_NS ? blocks : 0,
        .log_sizes = blocks * log((double)MAX(block->size, 1)),
    };
}

static uint64_t key_of(uint32_t slice, const struct html_heap_cell *place) {
    uint64_t key = (uint64_t)place->is_earlier << SLICE_BITS | slice;
    return (key << SLICE_BITS | place->delay) << SLICE_BITS | place->lifetime;
}

void html_live_fill(struct html_cells *cells, struct html_weights weights,
                    const struct html_entry *rows, const uint32_t *row_of_entry) {
    const struct profile *profile = weights.profile;
    struct html_axis axis = {weights.axis.start_ns, weights.axis.last_ns, cells->slice_ns};
    size_t limit = cells->slice_count > 1 ? weights.limits.cells : SIZE_MAX;
    struct map known = {0};
    for (size_t index = 0; index < profile->blocks.count && html_cells_size(cells) <= limit;
         index++) {
        const struct profile_block *block = &profile->blocks.items[index];
        struct html_heap_cell place;
        if (!place_block(block, weights.live_filter, axis, &place)) {
            continue;
        }
        uint32_t row = row_of_entry[block->sample];
        uint32_t slice = slice_of(axis, block->allocated_ns);
        uint32_t cell = map_intern(&known, row, key_of(slice, &place), cells->list.count);
        if (cell == cells->list.count) {
            *ARRAY_APPEND(cells->list) = (struct html_cell){slice, rows[row]};
            *ARRAY_APPEND(cells->heap) = place;
        }
        struct profile_estimate estimate = estimate_block(block, profile->is_counted);
        cells->list.items[cell].entry.weight += block->weight;
        profile_estimate_add(&cells->heap.items[cell].estimate, &estimate);
    }
    map_free(&known);
}
