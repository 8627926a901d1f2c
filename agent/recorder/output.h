/* The recording's one descriptor: found or created at start-up, kept out of the host's way, and
 * checked before every write. Callers have all signals blocked. Signal-safe, except output_open. */
#ifndef XAGENT_AGENT_RECORDER_OUTPUT_H
#define XAGENT_AGENT_RECORDER_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

enum output_origin {
    OUTPUT_NEW_SESSION,
    OUTPUT_INHERITED, /* by exec */
    OUTPUT_FORKED,
};

/* Returns 0 or -errno. In a forked child it calls only what is allowed after fork. */
int output_open(enum output_origin origin);

/* Whether output_open made the file, which is then still empty. */
bool output_is_new(void);

const char *output_path(void);

/* -1 if there is none. Signals need not be blocked for these three. */
int output_descriptor(void);
bool output_owns(int fd);
void output_set_inheritable(bool is_inheritable);

/* Whether a child could open the recording by its path. */
bool output_is_reachable(void);

/* Frees the descriptor's number for the host. No writer may be at work. */
void output_move_away(void);

void output_write(const void *frame, size_t size);
bool output_has_written(void); /* to the current file, by this process */

/* Gives the one warning. Nothing is written after it. */
void output_fail(const char *cause);
bool output_has_failed(void);

/* The file's SESSION_MODE_ORDERS: as of the last write, or as of now. */
unsigned output_orders(void);
void output_refresh_orders(void);

/* Rotation. output_open_next_piece returns a descriptor for output_switch_to, or -1. */
bool output_piece_is_finished(void);
int output_open_next_piece(void);
void output_switch_to(int fd);

#endif
