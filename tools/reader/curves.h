/* How an amount of each process changes over time, in bounded memory, and the sum of them all.
 *
 * Processes write in turns, so their sum is known only when all is read. Until there are many
 * points, each is kept. From then on time is cut into ever wider cells, and a curve keeps only its
 * highest and its last point in each. So one curve's top is always exact.
 * For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_CURVES_H
#define XAGENT_TOOLS_READER_CURVES_H

#include "tools/profile/profile.h"

struct curve_point {
    uint64_t time_ns;
    uint64_t bytes;
    uint64_t step; /* the caller's name for this point */
};

/* Starts as {0}. */
struct curves {
    ARRAY(struct curve) processes;
    size_t point_count;
    uint64_t cell_ns;
};

/* A time before the process's previous one counts as that one. */
void curves_add(struct curves *curves, uint32_t process, struct curve_point point);
void curves_clear(struct curves *curves, uint32_t process);

/* Returns the first highest point of the sum. Unless they are NULL, `levels` gets the whole sum,
 * and `steps` each process's last step up to that point; the entries of others are left alone. */
struct profile_level curves_sum(const struct curves *curves, struct profile_levels *levels,
                                uint64_t *steps);

void curves_free(struct curves *curves);

#endif
