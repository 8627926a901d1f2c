/* The sampled blocks that are live, by address. Every free asks whether its block is here, so that
 * takes no lock: first a filter of one bit, then the table under a sequence count. For all else the
 * caller holds the journal's lock. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_LIVE_TABLE_H
#define XAGENT_AGENT_RECORDER_LIVE_TABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "agent/recorder/live_block.h"

/* Bits, not counters, so that the filter takes little of the host's first-level cache. */
enum { LIVE_FILTER_BITS = 16 };

extern _Atomic uint64_t live_filter[(1 << LIVE_FILTER_BITS) / 64]
    __attribute__((visibility("hidden")));

static inline uint64_t live_table_hash(uintptr_t address) {
    return address * UINT64_C(0x9e3779b97f4a7c15);
}

/* Both need no lock, and are never false for a block that is there. The second seldom errs. */
static inline bool live_table_may_hold(uintptr_t address) {
    uint64_t bit = live_table_hash(address) >> (64 - LIVE_FILTER_BITS);
    return (atomic_load_explicit(&live_filter[bit / 64], memory_order_relaxed) >> (bit % 64) & 1) !=
           0;
}
bool live_table_likely_holds(uintptr_t address);

/* The address must be new. False if there is no room. */
bool live_table_add(const struct live_block *block);
bool live_table_remove(uintptr_t address, struct live_block *block);

/* The cursor starts as 0. NULL after the last. */
const struct live_block *live_table_next(size_t *cursor);

/* 0 while there is ample room, and one more each time that the room left halves. Needs no lock. */
unsigned live_table_pressure(void);

/* In a forked child. */
void live_table_forget_all(void);

#endif
