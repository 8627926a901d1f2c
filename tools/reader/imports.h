/* Takes the reader's two passes over pprof files or the text of `perf script`, which are all of one
 * kind. Both say why if they fail. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_IMPORTS_H
#define XAGENT_TOOLS_READER_IMPORTS_H

#include "tools/reader/recording.h"

/* Fills in each file's `events` and `imported`. */
bool imports_survey(struct builder *builder, struct recording *files, size_t count);
/* The profile's event must be settled. */
bool imports_read(struct builder *builder, struct recording *files, size_t count);

#endif
