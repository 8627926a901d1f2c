/* Opens perf events that signal a thread, and that live on as a mapping with no descriptor.
 * Callers hold the thread's lock, and have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_PERF_EVENT_H
#define XAGENT_AGENT_SOURCES_PERF_EVENT_H

#include <errno.h>

#include "agent/sources/cpu/clock.h"

/* The event was opened, but its page could not be mapped. */
#define PERF_EVENT_NO_LOCKED_MEMORY ENOBUFS

/* These return 0 or -errno. perf_event_try leaves nothing open. */
long perf_event_try(const struct perf_plan *plan);
long perf_event_open_all(struct thread *thread, const struct perf_plan *plan);

void perf_event_close(struct thread *thread);

#endif
