/* The sampled mappings that are live, in the order of their addresses: unlike a block, a mapping
 * can be given back in part. The caller holds the journal's lock. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_LIVE_MAPPINGS_H
#define XAGENT_AGENT_RECORDER_LIVE_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/recorder/live_block.h"

/* Needs no lock. */
bool live_mappings_exist(void);

/* It must overlap no other. False if there is no room. */
bool live_mappings_add(const struct live_block *mapping);

/* Takes out one mapping that overlaps the range and is no younger than the instant, if there is
 * any. */
bool live_mappings_remove(uintptr_t start, uintptr_t end, int64_t before_ns,
                          struct live_block *mapping);

/* The cursor starts as 0. NULL after the last. */
const struct live_block *live_mappings_next(size_t *cursor);

/* In a forked child. */
void live_mappings_forget_all(void);

#endif
