/* Reads a pprof file, gzipped or not, into a profile. Both passes say why if they fail. For reader/
 * only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PPROF_H
#define XAGENT_TOOLS_READER_PPROF_H

#include "tools/reader/import.h"
#include "tools/reader/input.h"

bool pprof_survey(struct import *import, const struct input *input, struct import_survey *survey);
bool pprof_read(struct import *import, const struct input *input,
                const struct import_survey *survey);

#endif
