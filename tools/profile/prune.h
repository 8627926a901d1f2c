/* Removes samples from a profile, with all that only they used. For profile/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_PRUNE_H
#define XAGENT_TOOLS_PROFILE_PRUNE_H

#include "tools/profile/profile.h"

/* `keep` has an entry for each sample. Renumbers samples, stacks and locations, and sets the
 * totals. */
void prune_profile(struct profile *profile, const bool *keep);

#endif
