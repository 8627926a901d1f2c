/* What the agent tells the user: notes in the recording, and lines on stderr.
 * All but notes_init are signal-safe. A message is given as strings, which are joined. */
#ifndef XAGENT_AGENT_BASE_NOTES_H
#define XAGENT_AGENT_BASE_NOTES_H

#include "agent/shared/settings.h"

#define NOTE_PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Notes are kept once each. A warning goes to stderr too, but only from the first process of a
 * tree: the others would repeat it, or write into a pipe that someone parses. */
#define NOTE_INFO(...) notes_add(FORMAT_NOTE_INFO, NOTE_PARTS(__VA_ARGS__))
#define NOTE_WARNING(...) notes_add(FORMAT_NOTE_WARNING, NOTE_PARTS(__VA_ARGS__))

/* Goes to stderr only, from any process. False if it was not printed. */
#define PRINT(...) notes_print(NOTE_PARTS(__VA_ARGS__))

/* Prints the warnings that were held back until the log level was known. */
void notes_init(enum log_level level, bool is_first_process);
void notes_after_fork(void);

void notes_add(enum format_severity severity, const char *const *parts);
bool notes_print(const char *const *parts);

/* NULL past the last note. */
const char *notes_get(size_t index, enum format_severity *severity);

size_t notes_count(void);

#endif
