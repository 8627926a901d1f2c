/* Records how much of the process is in memory, so that a report can say how much of that the heap
 * explains. Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_HEAP_RESIDENT_H
#define XAGENT_AGENT_SOURCES_HEAP_RESIDENT_H

#include <stdint.h>

void resident_note(int64_t now_ns);

/* About four times a second. */
void resident_note_if_due(int64_t now_ns);

#endif
