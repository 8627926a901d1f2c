/* Gets samples into the file: each function here has the sources collect, and then the recorder
 * drain. Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_FLUSH_H
#define XAGENT_AGENT_FLUSH_H

#include "agent/thread.h"

/* For a new process image. The second writes the process and its notes, so that the file is a
 * recording from the start. */
void flush_begin_process(void);
void flush_process_record(void);

/* For the thread itself, which holds its track's lock. Only the last two wait. */
bool flush_is_due(struct thread *thread, int64_t now_ns);
void flush_running_thread(struct thread *thread, int64_t now_ns);
void flush_before_wait(struct thread *thread);
void flush_stuck_thread(struct thread *thread);
void flush_ending_thread(struct thread *thread);

/* Writes what has happened to the live set. Unless it `waits`, it gives up if no writer is free. */
void flush_journal(bool waits);

void flush_killed_child(int pid);

/* These take each track's lock, so the caller holds none. flush_and_end also writes the weight that
 * no sample has seen, and the END record. */
void flush_all(void);
void flush_and_end(enum format_end reason);

#endif
