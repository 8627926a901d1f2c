/* Records how much of the process is in memory, so that a report can say how much of that the heap
 * explains. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_HEAP_RESIDENT_H
#define XAGENT_AGENT_SOURCES_HEAP_RESIDENT_H

#include <stdbool.h>
#include <stdint.h>

/* These two are for callers that have all signals blocked. The second is for a thread that runs. */
void resident_note(int64_t now_ns);
void resident_note_if_due(int64_t now_ns);

/* A thread that is about to wait may have filled its new blocks since the last reading, and may
 * never run again. If this is true, it should call resident_note. */
bool resident_is_due_before_wait(int64_t now_ns);

#endif
