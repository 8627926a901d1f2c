/* What the sums of a heap profile's row say: how sure its figure is, and what its blocks are like.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_ESTIMATE_H
#define XAGENT_TOOLS_ANALYSIS_ESTIMATE_H

#include "tools/profile/profile.h"

/* Half the width of the weight's 95% interval, in the profile's unit. */
double estimate_margin(const struct profile_estimate *estimate);

/* The geometric mean, which a few huge blocks hardly move. 0 without blocks. */
uint64_t estimate_block_size(const struct profile_estimate *estimate);

/* Of the blocks, from 0 to 1. */
double estimate_young_share(const struct profile_estimate *estimate);

#endif
