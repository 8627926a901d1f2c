/* Where several functions share their code, the call site says which one ran. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_CANDIDATES_H
#define XAGENT_TOOLS_PROFILE_CANDIDATES_H

#include "tools/profile/profile.h"

/* Gives each stack in folded code the candidate that its caller calls. A stack whose caller names
 * none, or several, keeps the location that stands for them all. */
void candidates_decide(struct profile *profile);

#endif
