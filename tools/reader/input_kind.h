/* Tells by its first bytes or lines what a file holds. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_INPUT_KIND_H
#define XAGENT_TOOLS_READER_INPUT_KIND_H

#include "tools/reader/input.h"

/* Sets the `kind` of an open input. It refuses perf.data, and says how to convert it. */
bool input_kind_find(struct input *input);

/* "a pprof file" */
const char *input_kind_name(enum input_kind kind);

#endif
