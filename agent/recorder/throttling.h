/* Records how often the CPU limit of the process's control group held it back. Signal-safe; the
 * caller has all signals blocked. */
#ifndef XAGENT_AGENT_RECORDER_THROTTLING_H
#define XAGENT_AGENT_RECORDER_THROTTLING_H

#include "writer/writer.h"

/* Finds the innermost group with a limit. Call it once, at start-up. */
void throttling_find_group(void);

/* When counting starts, or goes on after a pause. */
void throttling_begin(void);

/* Does nothing if there is no such group. One thread at a time. */
void throttling_put(struct writer *writer);

#endif
