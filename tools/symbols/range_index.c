#include "tools/symbols/range_index.h"

#include <stdbool.h>
#include <stdlib.h>

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value) {
    if (start < end)
        *ARRAY_APPEND(index->ranges) = (struct range){start, end, (uint32_t)value, 0};
}

/* A search goes backwards, so the range to prefer comes last. */
static int compare_ranges(const void *left, const void *right) {
    const struct range *a = left;
    const struct range *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->value < b->value) - (a->value > b->value);
}

/* Positions count from 1 here, as in `outer`. */
static size_t first_ending_after(const struct range *ranges, size_t position, uint64_t address) {
    while (position > 0 && ranges[position - 1].end <= address)
        position = ranges[position - 1].outer;
    return position;
}

void range_index_finish(struct range_index *index) {
    struct range *ranges = index->ranges.items;
    if (index->ranges.count > 1)
        qsort(ranges, index->ranges.count, sizeof *ranges, compare_ranges);
    for (size_t i = 0; i < index->ranges.count; i++)
        ranges[i].outer = (uint32_t)first_ending_after(ranges, i, ranges[i].end);
}

const struct range *range_index_find(const struct range_index *index, uint64_t address) {
    const struct range *ranges = index->ranges.items;
    size_t low = 0;
    size_t high = index->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    size_t position = first_ending_after(ranges, low, address);
    return position > 0 ? &ranges[position - 1] : NULL;
}

const struct range *range_index_next_alike(const struct range_index *index,
                                           const struct range *range) {
    bool is_alike = range > index->ranges.items && range[-1].start == range->start &&
                    range[-1].end == range->end;
    return is_alike ? range - 1 : NULL;
}

void range_index_free(struct range_index *index) {
    free(index->ranges.items);
    *index = (struct range_index){0};
}

size_t addresses_lower_bound(const uint64_t *addresses, size_t count, uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (addresses[middle] < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
