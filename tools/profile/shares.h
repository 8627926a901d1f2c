/* Notes how each sample's weight is spread over cells of time of one length, for load_options'
 * cell_ns. Memory grows with the pairs of a cell and a sample in which something happens, however
 * long a wait lasts or a block lives. Without cell_ns these do nothing. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_SHARES_H
#define XAGENT_TOOLS_PROFILE_SHARES_H

#include "tools/profile/builder.h"

/* The recording is known to reach this time. */
void shares_cover(struct builder *builder, uint64_t time_ns);

/* Spreads the moment's weight over the `length_ns` up to its time, where all of `count` goes. */
void shares_add(struct builder *builder, struct profile_moment moment, uint64_t length_ns,
                double count);

/* From the moment on, its sample has this much more. Less is a negative count, and a weight that
 * wraps around. */
void shares_step(struct builder *builder, struct profile_moment moment, double count);

static inline uint64_t shares_cell(const struct profile_cells *cells, uint64_t time_ns) {
    return (time_ns + cells->phase_ns) / cells->length_ns;
}

/* Not for cell 0, which may begin before the profile does. */
static inline uint64_t shares_cell_start(const struct profile_cells *cells, uint64_t cell) {
    return cell * cells->length_ns - cells->phase_ns;
}

#endif
