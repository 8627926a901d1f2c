/* Where the threads of a wall or wait profile were blocked, and what else their time went to.
 *
 * A site is the innermost line of the program's own code (own_code.h), with the library call
 * under it. Without debug data there is no line, and many different waits can share one
 * function. If that function has no symbol, or has "wait" in its name, it therefore gets a site
 * for each caller.
 *
 * The result owns its sites until wait_sites_free, and must not outlive its profile. Not
 * signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_WAIT_SITES_H
#define XAGENT_TOOLS_ANALYSIS_WAIT_SITES_H

#include "tools/profile/profile.h"

/* One line of the program's own code, and one call that blocked under it. */
struct wait_site {
    const struct profile_frame *frame;
    uint32_t module;
    char *place;        /* "cache.cc:41", or the module's name */
    const char *caller; /* given where there is no line and the name says little; else NULL */
    const char *call;
    bool is_idle; /* these are the waits for work of threads that only idle */
    uint64_t weight;
    struct profile_waits waits;
};

struct wait_sites {
    ARRAY(struct wait_site) list; /* heaviest first */
    /* These add up to the profile's total. */
    uint64_t running;
    uint64_t ready;
    uint64_t waiting;
    uint64_t idle;
    uint64_t unsampled;
    size_t idle_threads;
    struct intern_table calls;
};

void wait_sites_build(struct wait_sites *sites, const struct profile *profile);
void wait_sites_free(struct wait_sites *sites);

#endif
