/* Several profiles of the same inputs, one for each event. reader/load.h makes a set.
 *
 * They have the same start, and the same tables of processes, modules and functions, so those
 * indexes mean the same in each. The same goes for the pointers to files in their frames. The set
 * owns its profiles until profile_set_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_PROFILE_SET_H
#define XAGENT_TOOLS_PROFILE_PROFILE_SET_H

#include "tools/profile/profile.h"

struct profile_set {
    struct profile *items; /* at least one; in the order of their `events` */
    size_t count;
    size_t chosen;         /* the one that was asked for, or else the default */
    struct profile shared; /* owns the names that several profiles point to; has no samples */
};

static inline const struct profile *profile_set_chosen(const struct profile_set *set) {
    return &set->items[set->chosen];
}

void profile_set_free(struct profile_set *set);

#endif
