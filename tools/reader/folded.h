/* Reads folded text, `outer;...;leaf COUNT` on each line, into a profile. For reader/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_FOLDED_H
#define XAGENT_TOOLS_READER_FOLDED_H

#include "tools/profile/builder.h"
#include "tools/reader/input.h"

/* Fails at the first bad line, and names it by its number. */
bool folded_read(struct builder *builder, const struct input *input);

#endif
