/* Removes samples from a profile, with all that only they used. For profile/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_PRUNE_H
#define XAGENT_TOOLS_PROFILE_PRUNE_H

#include "tools/profile/profile.h"

/* `keep` has an entry for each sample. Renumbers samples, stacks and locations, and sets the
 * totals. */
void prune_profile(struct profile *profile, const bool *keep);

/* Points the timeline and the blocks to each sample's entry of `places`, and drops those whose
 * entry is PROFILE_NONE. */
void prune_renumber_samples(struct profile *profile, const uint32_t *places);

/* Moves each sample to its stack's entry of `stacks`, and merges those that become equal. */
void prune_move_samples(struct profile *profile, const uint32_t *stacks);

#endif
