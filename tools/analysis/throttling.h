/* How much the CPU limits of control groups held a run back. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_THROTTLING_H
#define XAGENT_TOOLS_ANALYSIS_THROTTLING_H

#include "tools/profile/profile.h"

struct throttling {
    uint64_t periods;
    uint64_t throttled_periods;
    uint64_t throttled_ns; /* summed over the CPUs */
};

/* Each process reports its whole group, so time that several have reported counts once. */
struct throttling throttling_sum(const struct profile *profile);

#endif
