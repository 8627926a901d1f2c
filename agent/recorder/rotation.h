/* Moves this process from one piece of a rotating recording to the next.
 * Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_ROTATION_H
#define XAGENT_AGENT_RECORDER_ROTATION_H

#include <stdbool.h>
#include <stdint.h>

/* Opens a process image's first piece: a new one, or the one that its relatives are writing.
 * Returns 0 or -errno. */
int rotation_begin(const char *base_path, bool starts_new_piece);

/* The number of the current piece; 0 without rotation. */
uint64_t rotation_piece(void);

bool rotation_is_due(void);

/* This process stays with its current piece for so long at least. */
void rotation_postpone(int64_t time_ns);

/* The first returns a descriptor for the second, or -1. No writer may be at work. */
int rotation_open_next(void);
void rotation_switch_to(int fd);

#endif
