/* A profile as one list of moments for each thread, for the formats that show threads apart.
 * Tracks own their lists and titles until tracks_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_TRACKS_H
#define XAGENT_TOOLS_EXPORT_TRACKS_H

#include "tools/profile/profile.h"

struct track {
    const struct profile_thread *thread; /* NULL for folded text, and if there are no samples */
    const char *name;
    char *title; /* the name, with the process and the ids */
    uint64_t weight;
    ARRAY(struct profile_moment) moments;
};

struct tracks {
    ARRAY(struct track) list; /* at least one; in the order of their first samples */
    size_t heaviest;
};

/* Without `by_time`, or without a timeline, each of the profile's samples is a moment at time 0. */
void tracks_build(struct tracks *tracks, const struct profile *profile, bool by_time);
void tracks_free(struct tracks *tracks);

/* The sampling period of the thread that has most samples; 0 if unknown. */
uint64_t tracks_period(const struct profile *profile);

/* What to call the whole profile: its heaviest thread's process, or the file of folded text. The
 * result is raw, and the profile's. */
const char *tracks_subject(const struct tracks *tracks, const struct profile *profile);

#endif
