/* The load over time, from a profile that has a grid. A curve owns its rows until load_curve_free.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_LOAD_CURVE_H
#define XAGENT_TOOLS_ANALYSIS_LOAD_CURVE_H

#include "tools/profile/profile.h"

/* In wall time, which passes alike whatever a thread does, only `blocked` holds blocked time. */
struct load_row {
    uint64_t from_ns; /* after the profile's start */
    uint64_t until_ns;
    uint64_t weight;
    uint64_t blocked;
    uint64_t peak;     /* the weight of its heaviest slice */
    uint32_t function; /* with the most self weight; PROFILE_NONE in an empty row */
    uint64_t function_weight;
};

struct load_curve {
    ARRAY(struct load_row) rows; /* without gaps */
    bool leaves_out_blocked;
    /* The heaviest slice, with its neighbours that rise a third as far above the median. Both are 0
     * if no slice stands out. */
    uint64_t spike_from_ns;
    uint64_t spike_until_ns;
};

void load_curve_build(struct load_curve *curve, const struct profile *profile);
void load_curve_free(struct load_curve *curve);

#endif
