/* The step that gives every location its frames, module by module. For profile/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_SYMBOLIZE_H
#define XAGENT_TOOLS_PROFILE_SYMBOLIZE_H

#include "tools/profile/builder.h"

/* Never fails: what cannot be named becomes module+0xOFFSET, with a warning. */
void symbolize_profile(struct builder *builder);

#endif
