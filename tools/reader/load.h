/* Reads recordings or folded text into a profile: read, filter, name. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_LOAD_H
#define XAGENT_TOOLS_READER_LOAD_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile.h"

/* Merges files, folders of them, and "-" for stdin. Warnings go to stderr and into the notes. If it
 * fails it says why, and leaves nothing to free. A profile without samples is no failure. */
bool profile_load(struct profile *profile, const char *const *paths, size_t path_count,
                  const struct load_options *options);

#endif
