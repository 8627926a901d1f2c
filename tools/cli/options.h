/* Parses a command's options from a table, which also gives its --help. Wrong usage ends the
 * process with status 2, and --help with status 0. Values point into argv. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_OPTIONS_H
#define XAGENT_TOOLS_CLI_OPTIONS_H

#include "tools/cli/usage.h"

struct cli_operands {
    const char *const *items; /* ends with NULL */
    size_t count;
};

/* Runs a command, whose name and summary then stand in its help and its errors. */
int cli_run(const struct cli_command *command, int argc, char **argv);

/* Takes `--name VALUE`, `--name=VALUE`, `-n VALUE`, `-nVALUE` and `--`, and reorders argv.
 * A name cannot be abbreviated. */
struct cli_operands cli_parse(int argc, char **argv, const struct cli_usage *usage);

/* For the command that is running. */
__attribute__((noreturn, format(printf, 1, 2))) void cli_usage_error(const char *format, ...);

/* The index of `value` among the choices, in any case; else a usage error that lists them. */
size_t cli_choice(const char *option, const char *value, const char *const *choices, size_t count);

/* A number from `least` to `most`, which may end in %; else a usage error. */
double cli_number(const char *option, const char *value, double least, double most);

#endif
