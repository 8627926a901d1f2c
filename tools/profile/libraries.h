/* Folds the frames of libraries into their callers in the program's own code, for
 * --fold-libraries. --focus and --ignore still see every frame. Wall time has no wait sites
 * afterwards, as a site is named by its library call. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_LIBRARIES_H
#define XAGENT_TOOLS_PROFILE_LIBRARIES_H

#include "tools/profile/profile.h"

/* Leaves in each stack the frames that own_code.h calls the program's own, and the marks. A stack
 * that has no such frame stays whole. The profile must have its names. */
void libraries_fold(struct profile *profile);

#endif
