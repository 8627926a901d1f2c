/* Finds the CPU time of child processes that are not in a recording. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_MISSING_TIME_H
#define XAGENT_TOOLS_ANALYSIS_MISSING_TIME_H

#include "tools/profile/profile.h"

struct missing_time {
    uint64_t cpu_ns;            /* at least this much; 0 also where there is no telling */
    bool may_be_in_other_files; /* each process wrote its own */
};

/* The profile must be undamaged, and must not be known to lack pieces. */
struct missing_time missing_time_find(const struct profile *profile);

#endif
