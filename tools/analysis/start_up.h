/* Knows the frames by which libc and a language's runtime reach `main` or a thread's function.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_START_UP_H
#define XAGENT_TOOLS_ANALYSIS_START_UP_H

#include "tools/analysis/call_tree.h"

/* By node: whether it and all its callers are such frames. The caller frees it. */
bool *start_up_find(const struct call_tree *tree, const struct profile *profile);

#endif
