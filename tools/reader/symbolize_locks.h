/* The step that names locks after their variables. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_SYMBOLIZE_LOCKS_H
#define XAGENT_TOOLS_READER_SYMBOLIZE_LOCKS_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile.h"

/* For a loaded profile, in the views that list locks. A lock whose file is gone stays unnamed. */
void symbolize_locks(struct profile *profile, const struct load_options *options);

#endif
