/* Reduces stacks of Python and C to the frames that a view shows. docs/python.md has the rules.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_SCRIPT_VIEW_H
#define XAGENT_TOOLS_PROFILE_SCRIPT_VIEW_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile.h"

/* The profile must have its names. One without scripts stays as it is. */
void script_view_apply(struct profile *profile, enum frame_view view);

#endif
