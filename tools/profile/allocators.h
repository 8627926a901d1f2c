/* Makes the caller of C++'s operator new the first frame of a heap profile. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_ALLOCATORS_H
#define XAGENT_TOOLS_PROFILE_ALLOCATORS_H

#include "tools/profile/profile.h"

/* The profile must have its names. Class-specific operators stay, as they are the program's own. */
void allocators_drop(struct profile *profile);

#endif
