/* Appends frames to the recording, and stops for good, with one warning, when that fails.
 * Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_OUTPUT_H
#define XAGENT_AGENT_RECORDER_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

void output_write(const void *frame, size_t size);

/* Whether this process has written to the current file. */
bool output_has_written(void);
void output_begin_file(void);

/* Gives the file's status. False if nothing can be written. */
bool output_check(struct stat *status);

/* Says on stderr, once for all who share the descriptor, that the file has no name any more. */
void output_warn_of_deletion(const char *how_long);

/* Gives the one warning. Nothing is written after it. */
void output_fail(const char *cause);
bool output_has_failed(void);

#endif
