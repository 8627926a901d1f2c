/* The --format and -o options of `xagent diff`. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_DIFF_GRAPH_H
#define XAGENT_TOOLS_CLI_DIFF_GRAPH_H

#include <stdio.h>

#include "tools/analysis/diff.h"

typedef bool diff_graph_writer(const struct diff *diff, FILE *out);

/* NULL if no flame graph was asked for. Wrong usage ends the process. */
diff_graph_writer *diff_graph_choose(const char *format, const char *path, bool wants_json);

/* Puts the diff's warnings on stderr too. Says why if it fails. */
bool diff_graph_write(const struct diff *diff, diff_graph_writer *writer, const char *path);

#endif
