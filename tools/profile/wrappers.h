/* Makes stacks read as they would without the agent. The agent stands between a program and some of
 * libc's functions, and records the frame that the program called, which is its wrapper. Time in a
 * wrapper is shown as time in the function that it wraps. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_WRAPPERS_H
#define XAGENT_TOOLS_PROFILE_WRAPPERS_H

#include "tools/profile/profile.h"

static inline bool wrappers_own_module(const struct profile *profile, uint32_t module) {
    return (profile->modules.items[module].flags & FORMAT_MODULE_IS_AGENT) != 0;
}

/* The function that this code of the agent's wraps, which is added if no sample saw it; or
 * PROFILE_NONE if it is no wrapper. Call it when all other code has its names. */
uint32_t wrappers_find_function(struct profile *profile, const char *name,
                                const char *linkage_name);

/* Takes the agent's frames out of all stacks. */
void wrappers_drop(struct profile *profile);

#endif
