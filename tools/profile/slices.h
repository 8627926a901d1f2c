/* A timeline whose memory does not grow with the length of the recording: it has one moment for
 * each sample and slice of time, and the slices widen when there are too many. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_SLICES_H
#define XAGENT_TOOLS_PROFILE_SLICES_H

#include "tools/profile/builder.h"

/* Divides the part of `span` that the filter keeps into at most about `most_rows` round rows. */
struct profile_grid slices_plan(const struct time_span *span, const struct profile_filter *filter,
                                size_t most_rows);

/* Spreads the moment's weight over the `length_ns` up to its time. Without a grid it does nothing.
 */
void slices_add(struct builder *builder, struct profile_moment moment, uint64_t length_ns);

static inline uint64_t slices_index(const struct profile_grid *grid, uint64_t time_ns) {
    return (time_ns + grid->phase_ns) / grid->slice_ns;
}

#endif
