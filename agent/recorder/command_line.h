/* The process's arguments, and the title that some programs write over them. */
#ifndef XAGENT_AGENT_RECORDER_COMMAND_LINE_H
#define XAGENT_AGENT_RECORDER_COMMAND_LINE_H

#include <stdbool.h>
#include <stddef.h>

enum { COMMAND_LINE_TITLE_SIZE = 256 };

/* Copies the arguments into the description of the process. Without this call there are no titles
 * either. Not signal-safe; the others are. */
void command_line_init(char *const *arguments);

/* A child is likely to take a title of its own. */
void command_line_after_fork(void);

/* Copies the title, with its NUL, and returns that size; 0 if the program has set none. The first
 * title can take 10 ms to be noticed, and one that is being written can be seen half changed. */
size_t command_line_title(bool is_asleep, char title[COMMAND_LINE_TITLE_SIZE]);

#endif
