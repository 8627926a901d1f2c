/* Opens perf events that signal a thread, and that live on as a mapping with no descriptor.
 * An event's period is never changed or refreshed, which would need the descriptor. Besides,
 * PERF_EVENT_IOC_REFRESH on a software clock can hang some kernels.
 * Callers hold the track's lock, and have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_PERF_EVENT_H
#define XAGENT_AGENT_SOURCES_PERF_EVENT_H

#include "agent/sources/perf_ring.h"
#include "agent/sources/source.h"

/* One for each kind of core. Zero is none. */
struct perf_events {
    size_t count;
    struct perf_ring rings[PERF_PLAN_MAX_EVENTS];
};

/* The next thread to begin should do without perf at first. It clears this. */
extern atomic_bool perf_event_is_deferred;

/* These return 0 or -errno. perf_event_try only asks whether perf is allowed, and opens nothing. */
long perf_event_try(const struct perf_plan *plan);
long perf_event_open_all(struct perf_events *events, const struct sampler *sampler,
                         const struct perf_plan *plan);

void perf_event_close_all(struct perf_events *events);

/* Why a thread could not get its perf event or its timer, as a clause. */
const char *perf_event_explain(long error);

#endif
