/* One writer serves all threads, so that they share a stack table. A thread that finds it busy
 * just goes on, and tries again at its next sample. Only one that cannot put it off takes a spare
 * writer, which has a small table and an epoch of its own.
 * Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_WRITERS_H
#define XAGENT_AGENT_RECORDER_WRITERS_H

#include "writer/writer.h"

/* Forgets all that the writers know: this is a new process image. */
void writers_begin_process(void);

/* Both give NULL if no writer can be had. The first never waits. */
struct writer *writers_try(bool takes_spare, int64_t now_ns);
struct writer *writers_acquire(void);

/* Writes what it holds to the file. */
void writers_release(struct writer *writer);

/* Keeps every writer away from the descriptor while the function runs. */
void writers_exclude(void (*function)(void *), void *argument);

#endif
