/* Turns recorded arguments into one line of text. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_COMMAND_LINE_H
#define XAGENT_TOOLS_READER_COMMAND_LINE_H

#include "tools/profile/builder.h"

/* Each argument ends in a NUL. One that is empty or holds a space gets quotes. The profile owns the
 * result, which is NULL without arguments. */
const char *command_line_text(struct builder *builder, const char *arguments, size_t size);

#endif
