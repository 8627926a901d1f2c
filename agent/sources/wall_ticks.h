/* Wall time of a thread that must not be woken, as no wrapper guards its sleeps. A CPU timer
 * samples it while it runs, and the rest of its life is unsampled.
 * The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_WALL_TICKS_H
#define XAGENT_AGENT_SOURCES_WALL_TICKS_H

#include "agent/sources/source.h"
#include "agent/sources/timer.h"

struct wall_ticks {
    struct timer timer;
    int64_t last_cpu_ns;
    int64_t last_seen_ns;     /* when the thread was last known to be there */
    int64_t covered_until_ns; /* the start, plus all the weight that was recorded */
};

/* Returns 0 or -errno. */
long wall_ticks_start(struct wall_ticks *ticks, struct sampler *sampler, int64_t tick_ns);
void wall_ticks_on_signal(struct wall_ticks *ticks, struct sampler *sampler,
                          const struct interrupt *interrupt);
void wall_ticks_collect(struct wall_ticks *ticks, struct sampler *sampler, int64_t now_ns,
                        bool is_last);

#endif
