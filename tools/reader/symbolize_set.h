/* Names the code of several profiles in one pass, so that each module is opened once and the
 * profiles agree on their functions. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_SYMBOLIZE_SET_H
#define XAGENT_TOOLS_READER_SYMBOLIZE_SET_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile_set.h"

/* The profiles must come from the same bytes, which gives them the same processes. */
void symbolize_set(struct profile_set *set, const struct load_options *options);

#endif
