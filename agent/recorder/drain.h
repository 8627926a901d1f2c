/* Empties threads' buffers into the recording. Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_DRAIN_H
#define XAGENT_AGENT_RECORDER_DRAIN_H

#include "writer/writer.h"

struct thread;

/* Forgets all that the writers know: this is a new process image. */
void drain_begin_process(void);

/* Writes the process and its notes, so that the file is a recording from the start. */
void drain_process_record(void);

/* For the holder of the thread's lock. drain_try never waits. */
bool drain_is_due(const struct thread *thread, int64_t now_ns);
void drain_try(struct thread *thread, int64_t now_ns);
void drain_ending_thread(struct thread *thread);

/* These take each thread's lock, so the caller holds none. drain_and_end also writes the time that
 * no sample has seen, and the END record. */
void drain_all(void);
void drain_and_end(enum format_end reason);

/* Keeps every writer away from the descriptor while the function runs. */
void drain_exclude_writers(void (*function)(void *), void *argument);

#endif
