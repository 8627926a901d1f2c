/* Cuts a profile into windows of time, as a server files all of an upload at one instant.
 *
 * A window is one of the profile's cells, but less than half a cell at either end joins its
 * neighbour, so a piece of about one cell's length stays whole. The windows' amounts add up to the
 * profile's; of the live heap, each has what was live at its end. A profile without cells is one
 * window. Not signal-safe.
 *
 * A long sleep or wait is spread over the windows that it covers. The live heap leaves out
 * processes that have ended, except in the last second of a run. Memory grows with the distinct
 * stacks in each window. */
#ifndef XAGENT_TOOLS_PUSH_WINDOWS_H
#define XAGENT_TOOLS_PUSH_WINDOWS_H

#include "tools/base/map.h"
#include "tools/profile/profile.h"

struct window_level {
    uint32_t sample;
    struct profile_amount amount;
};

struct windows {
    /* The current window. It shares all but its samples with the whole profile. */
    struct profile current;
    uint32_t number; /* from 1, by its time, so with gaps; 0 for a profile without cells */

    const struct profile *whole;
    uint64_t first_cell; /* these two take in what lies beyond them */
    uint64_t last_cell;
    uint64_t next_cell;
    size_t next_share;
    bool is_done;
    ARRAY(struct window_level) levels; /* the sums of the steps so far */
    struct map level_places;           /* by sample */
    struct map sample_places;          /* likewise, in the current window */
};

/* Sorts the profile's shares. It must outlive the windows. */
void windows_start(struct windows *windows, struct profile *profile);

/* Moves to the next window that has samples; false if there is none. */
bool windows_next(struct windows *windows);

void windows_free(struct windows *windows);

#endif
