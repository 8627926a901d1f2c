/* The tables that describe a command. Parsing, --help, the man page and the shell's completion all
 * come from them. Only data, so signal safety does not arise. */
#ifndef XAGENT_TOOLS_CLI_USAGE_H
#define XAGENT_TOOLS_CLI_USAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "tools/base/string_list.h"

struct cli_command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

/* Set one of `flag`, `value` and `list`. A table ends with {0}. */
struct cli_option {
    const char *name;     /* without the dashes */
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;
    char letter; /* of the short form; 0 for none */
    bool *flag;
    const char **value;         /* the last one given counts */
    struct string_list *list;   /* may be given many times; the caller frees its items */
    const char *const *choices; /* values for the shell to offer, up to a NULL; may be NULL */
};

struct cli_usage {
    const char *operands;    /* as the help shows them: "FILE..." */
    const char *description; /* a paragraph; it is wrapped */
    const struct cli_option *options;
    const struct cli_option *shared_options; /* may be NULL; a name in `options` hides its own */
    const char *epilogue;                    /* may be NULL; printed as it is */
    const char *examples;  /* whole lines, each indented by two spaces; they end the help */
    const char *on_attach; /* the refusal of -p and --pid, which users of perf type; may be NULL */
    size_t least_operands;
    size_t most_operands;  /* 0 for no limit */
    bool stops_at_operand; /* what follows the first operand is another program's */
};

#endif
