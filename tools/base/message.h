/* What the command tells its user on stderr. Each message is one line that starts with "xagent: ",
 * and is cleaned, so it may quote any name. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_MESSAGE_H
#define XAGENT_TOOLS_BASE_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Returns false, so that a failing function can end with `return message_error(...)`. */
__attribute__((format(printf, 1, 2))) bool message_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) void message_warning(const char *format, ...);
/* For what is worth knowing though nothing is wrong. */
__attribute__((format(printf, 1, 2))) void message_note(const char *format, ...);
/* From now on a warning is shown only the first time, for work that goes over its input again. */
void message_skip_repeats(void);

/* Shows how far long work has come: only on a terminal, and only after half a second. */
void message_progress(const char *action, const char *subject, uint64_t done, uint64_t total);
/* Wipes the progress line. Call it before writing to stdout. */
void message_progress_end(void);

#endif
