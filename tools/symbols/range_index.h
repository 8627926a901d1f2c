/* Finds the address range that holds an address. Ranges may nest and overlap. An index starts as
 * {0}: add all ranges, finish it, then search. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_RANGE_INDEX_H
#define XAGENT_TOOLS_SYMBOLS_RANGE_INDEX_H

#include <stdint.h>

#include "tools/base/memory.h"

struct range {
    uint64_t start;
    uint64_t end; /* exclusive */
    uint32_t value;
    uint32_t outer; /* 1 + the position of the nearest earlier range that ends later; 0 if none */
};

struct range_index {
    ARRAY(struct range) ranges; /* ascending, once finished */
};

/* Ignores an empty range. */
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value);
void range_index_finish(struct range_index *index);

/* Of the ranges that hold `address`: the one that starts last, then the shortest, then the one
 * with the lowest value. NULL if there is none. */
const struct range *range_index_find(const struct range_index *index, uint64_t address);

/* Steps from what range_index_find gave to the others with the same bounds; then gives NULL. */
const struct range *range_index_next_alike(const struct range_index *index,
                                           const struct range *range);

void range_index_free(struct range_index *index);

/* The position of the first of these ascending addresses that is not below `address`. */
size_t addresses_lower_bound(const uint64_t *addresses, size_t count, uint64_t address);

#endif
