/* Reads recordings or folded text into a profile: read, filter, name. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_LOAD_H
#define XAGENT_TOOLS_READER_LOAD_H

#include "tools/profile/builder.h"
#include "tools/profile/profile_set.h"

/* Merges files, folders of them, and "-" for stdin. Warnings go to stderr and into the notes. If it
 * fails it says why, and leaves nothing to free. A profile without samples is no failure. */
bool profile_load(struct profile *profile, const char *const *paths, size_t path_count,
                  const struct load_options *options);

/* The same, but the profile gets only its `event` and `events`, and no samples. It is quick. */
bool profile_survey(struct profile *profile, const char *const *paths, size_t path_count,
                    const char *event);

/* What profile_load does after reader_finish, for a caller that drives reader.h itself. */
bool profile_complete(struct builder *builder);
/* Its last step, for a profile whose locations have their frames. */
bool profile_complete_named(struct profile *profile, const struct load_options *options);

/* As profile_load, for every profile that the inputs can show; the options' event only says which
 * is `chosen`. From then on, stderr gets no warning twice. */
bool profile_load_set(struct profile_set *set, const char *const *paths, size_t path_count,
                      const struct load_options *options);

#endif
