/* Parses a command's options from a table, which also gives its --help. Wrong usage ends the
 * process with status 2, and --help with status 0. Values point into argv. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_OPTIONS_H
#define XAGENT_TOOLS_CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "tools/base/string_list.h"

/* Set one of `flag`, `value` and `list`. A table ends with {0}. */
struct cli_option {
    const char *name;     /* without the dashes */
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;
    char letter; /* of the short form; 0 for none */
    bool *flag;
    const char **value;       /* the last one given counts */
    struct string_list *list; /* may be given many times; the caller frees its items */
};

struct cli_usage {
    const char *operands;    /* as the help shows them: "FILE..." */
    const char *description; /* a paragraph; it is wrapped */
    const struct cli_option *options;
    const struct cli_option *shared_options; /* may be NULL; a name in `options` hides its own */
    const char *epilogue;                    /* may be NULL; printed as it is */
    size_t least_operands;
    size_t most_operands;  /* 0 for no limit */
    bool stops_at_operand; /* what follows the first operand is another program's */
};

struct cli_operands {
    const char *const *items; /* ends with NULL */
    size_t count;
};

/* Takes `--name VALUE`, `--name=VALUE`, `-n VALUE`, `-nVALUE` and `--`, and reorders argv. */
struct cli_operands cli_parse(int argc, char **argv, const struct cli_usage *usage);

/* For the command that cli_parse was last called for. */
__attribute__((noreturn, format(printf, 1, 2))) void cli_usage_error(const char *format, ...);

/* The index of `value` among the choices, in any case; else a usage error that lists them. */
size_t cli_choice(const char *option, const char *value, const char *const *choices, size_t count);

/* A number from `least` to `most`, which may end in %; else a usage error. */
double cli_number(const char *option, const char *value, double least, double most);

#endif
