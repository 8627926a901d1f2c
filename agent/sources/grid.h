/* The instants at which a real-time clock samples: one in each period. A program with a timer of
 * its own would meet a regular grid at the same points of its loop every time. So the instant's
 * place in its period moves on after every few, by the golden ratio, which spreads the places
 * evenly and is in step with no round number. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_GRID_H
#define XAGENT_AGENT_SOURCES_GRID_H

#include "agent/base/sys.h"

struct grid {
    int64_t origin_ns; /* on the monotonic clock */
    int64_t period_ns;
    uint64_t seed;
    int64_t taken;          /* the number of instants that are accounted for */
    _Atomic int64_t due_ns; /* the next one; it may be read without a lock */
};

void grid_start(struct grid *grid, int64_t now_ns, int64_t period_ns);

/* The time that the instants up to now stand for. Each is taken once. */
int64_t grid_take(struct grid *grid, int64_t now_ns);

/* Gives back time that was just taken, and moves all instants from there on by `delay_ns`. */
void grid_postpone(struct grid *grid, int64_t taken_ns, int64_t delay_ns);

/* Where the time that has been taken ends. */
static inline int64_t grid_taken_until_ns(const struct grid *grid) {
    return grid->origin_ns + grid->taken * grid->period_ns;
}

#endif
