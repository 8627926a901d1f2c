/* The life of a process image: its beginning, forks and its end.
 * Signal-safe, except process_describe.
 *
 * At an exit or an exec, threads that still run stop after their next sample, until the last write
 * is done. */
#ifndef XAGENT_AGENT_PROCESS_H
#define XAGENT_AGENT_PROCESS_H

#include <stdbool.h>

/* Fills in what the recording says of who and when. */
void process_describe(void);

/* Starts this image's part of the recording. The caller has all signals blocked. */
void process_begin(void);

/* Whether this process began the recording, in this image or an earlier one. */
bool process_is_first(void);

/* In the child. */
void process_after_fork(void);

/* Write all that is left. */
void process_end(void);
void process_end_for_exec(void);

/* Writes that a signal has ended this child, if wall time is being sampled. Keeps errno. */
void process_note_killed_child(int pid);

/* Frees the number of the recording's descriptor for the host. */
void process_move_descriptor(void);

#endif
