/* Fits the commands of a table into a column, each with the words that tell it from the others.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_SHORT_COMMANDS_H
#define XAGENT_TOOLS_ANALYSIS_SHORT_COMMANDS_H

#include "tools/analysis/table.h"

/* Renames the first `count` rows of a table by command, if they are wider than `width`. A result is
 * still too wide only if its program or one telling word is. */
void short_commands_fit(struct table *table, size_t count, size_t width);

#endif
