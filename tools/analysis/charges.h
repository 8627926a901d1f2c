/* Which frame of a stack gets its self weight. For time, that is the innermost. For a heap, it is
 * the program's own, as a container's allocator says nothing of who fills it. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_CHARGES_H
#define XAGENT_TOOLS_ANALYSIS_CHARGES_H

#include "tools/profile/profile.h"

struct charge {
    uint32_t stack; /* the prefix that ends in the frame's location */
    uint32_t frame; /* among that location's */
};

/* By stack, but for the empty one. The caller frees it. */
struct charge *charges_find(const struct profile *profile);

#endif
