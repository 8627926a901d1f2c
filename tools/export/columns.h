/* The names of a profile's columns, in the formats that hold several profiles. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_COLUMNS_H
#define XAGENT_TOOLS_EXPORT_COLUMNS_H

#include "tools/profile/profile_set.h"

/* Whether the profile is named as if it were alone: it is the one event that was recorded, and any
 * others are only further views of it. So a new view never renames an event's columns. */
bool columns_are_plain(const struct profile_set *profiles, const struct profile *profile);

struct column_type {
    char *name; /* NULL if the profile has no such column */
    const char *unit;
};

/* pprof's sample types: a count, and the weight. The caller frees the names. */
struct column_type columns_count_type(const struct profile_set *profiles,
                                      const struct profile *profile);
struct column_type columns_weight_type(const struct profile_set *profiles,
                                       const struct profile *profile);

/* The same for the sampling period, which it also gives; 0 if that is unknown. */
struct column_type columns_period_type(const struct profile_set *profiles,
                                       const struct profile *profile, uint64_t *period);

/* A sampled block or wait stands for a fraction more than a whole number of them, which is carried
 * on to the next sample. `carried` starts as 0. */
uint64_t columns_whole_count(double blocks, double *carried);

#endif
