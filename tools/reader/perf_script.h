/* Reads the text of `perf script` into a profile. Both passes say why if they fail, and name the
 * line. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PERF_SCRIPT_H
#define XAGENT_TOOLS_READER_PERF_SCRIPT_H

#include "tools/reader/import.h"
#include "tools/reader/input.h"

bool perf_script_survey(struct import *import, const struct input *input,
                        struct import_survey *survey);
bool perf_script_read(struct import *import, const struct input *input,
                      const struct import_survey *survey);

#endif
