/* The numbered files of a rotating recording: NAME.xag becomes NAME.000001.xag and so on.
 * The processes of a tree share them, and agree through the folder alone. Signal-safe.
 *
 * A piece can pass its size by one write. */
#ifndef XAGENT_AGENT_RECORDER_PIECES_H
#define XAGENT_AGENT_RECORDER_PIECES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define PIECES_NEW UINT64_MAX

void pieces_path(const char *base, uint64_t number, char path[PATH_MAX]);

/* Counts the periods of --rotate-time; always 0 without it. */
uint64_t pieces_current_interval(void);

/* Whether the piece is full, is past its time, or has a successor. */
bool pieces_is_finished(const char *base, uint64_t number, const struct stat *status);

/* Opens the newest piece, if its number is at least `first_allowed` and it is not finished.
 * Otherwise creates the next, and deletes the oldest as far as the cap demands.
 * Returns a descriptor or -errno. */
int pieces_open(const char *base, uint64_t first_allowed, unsigned requests, uint64_t *number);

#endif
