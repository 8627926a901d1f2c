/* The cycles among a profile's stuck threads: each waits for a lock that the next one has.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DEADLOCKS_H
#define XAGENT_TOOLS_ANALYSIS_DEADLOCKS_H

#include "tools/profile/profile.h"

struct deadlock {
    size_t first; /* in `order` */
    size_t count;
};

struct deadlocks {
    ARRAY(struct deadlock) cycles;
    /* Every index of the profile's `stuck`: cycle by cycle, and then those in no cycle. */
    ARRAY(uint32_t) order;
    size_t count_in_cycles;
};

void deadlocks_find(struct deadlocks *deadlocks, const struct profile *profile);
void deadlocks_free(struct deadlocks *deadlocks);

#endif
