/* The options that say where source files are, for the commands that show them. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_SOURCES_H
#define XAGENT_TOOLS_CLI_SOURCES_H

#include "tools/analysis/source_file.h"
#include "tools/cli/reading.h"

/* Entries for a command's table. They fill `sources`, which starts as {0}. */
struct cli_option cli_sources_directory_option(struct source_options *sources);
struct cli_option cli_sources_remap_option(struct source_options *sources);

/* After cli_parse: takes over the sysroot, and says so if a value is wrong. */
bool cli_sources_check(struct source_options *sources, const struct cli_reading *reading);

void cli_sources_free(struct source_options *sources);

#endif
