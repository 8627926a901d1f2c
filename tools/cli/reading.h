/* The options that every command which reads a profile shares: filters, and where names come from.
 *
 *     struct cli_reading reading;
 *     usage.shared_options = cli_reading_start(&reading);
 *     struct cli_operands files = cli_parse(argc, argv, &usage);
 *     bool loaded = cli_reading_load(&reading, &profile, files.items, files.count);
 *     cli_reading_free(&reading);
 *
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_READING_H
#define XAGENT_TOOLS_CLI_READING_H

#include "tools/analysis/table.h"
#include "tools/cli/options.h"
#include "tools/reader/load.h"

enum { CLI_READING_MAX_OPTIONS = 20 };

struct cli_reading {
    struct load_options options; /* a command may set more of them before it loads */
    const char *time_range;
    const char *frames;
    struct cli_option table[CLI_READING_MAX_OPTIONS];
};

const struct cli_option *cli_reading_start(struct cli_reading *reading);

/* For the commands that show self weight. */
struct cli_option cli_reading_innermost_option(struct cli_reading *reading);

/* The value of --by, which may be NULL. Only label=KEY sets `label`. */
enum table_key cli_reading_key(const char *by, const char **label);

/* Checks the values and completes `options`, for a command that does its own loading. */
bool cli_reading_check(struct cli_reading *reading);

/* Checks the values, then does as profile_load. It may be called more than once. */
bool cli_reading_load(struct cli_reading *reading, struct profile *profile,
                      const char *const *paths, size_t count);

/* Says so if the sysroot or a debug folder does not exist. */
bool cli_reading_check_folders(const struct load_options *options);

void cli_reading_free(struct cli_reading *reading);

#endif
