/* Applies the filters of load_options.h, all but the time range, which the reader applies as it
 * goes. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_FILTER_H
#define XAGENT_TOOLS_PROFILE_FILTER_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile.h"

bool filter_is_set(const struct profile_filter *filter);
bool filter_needs_names(const struct profile_filter *filter);
bool filter_keeps_process(const struct profile_filter *filter,
                          const struct profile_process *process);

/* Says what is wrong with a pattern that is neither a regular expression nor a function's name. */
bool filter_by_function(struct profile *profile, const struct profile_filter *filter);

/* Sets the entry of each function that `pattern` matches, as --focus would. `option` is its name in
 * messages. */
bool filter_match_functions(const struct profile *profile, const struct profile_filter *filter,
                            const char *option, const char *pattern, bool *matches);

/* By thread, process and label. It needs no names, so it runs first and spares looking them up. */
void filter_by_owner(struct profile *profile, const struct profile_filter *filter);

#endif
