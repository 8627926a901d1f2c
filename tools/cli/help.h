/* Writes what the tables of usage.h say: for people, for man, and for the shell's completion.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_HELP_H
#define XAGENT_TOOLS_CLI_HELP_H

#include <stdio.h>

#include "tools/cli/usage.h"

enum help_form {
    HELP_TEXT, /* --help */
    HELP_MAN,  /* --help=man */
    /* --help=completion: a line for each command, or `--NAME:-LETTER:CHOICE ...` for each option */
    HELP_COMPLETION,
};

struct help_page {
    const struct cli_command *command;
    const struct cli_usage *usage;
    const struct cli_option *options;
    size_t own_count; /* the options after these are the shared ones */
    size_t count;
};

struct help_overview {
    const char *summary;
    const char *description;
    const struct cli_command *commands;
    size_t count;
    const char *epilogue;
};

/* `name` is what follows `--help=`, or NULL. False if there is no such form. */
bool help_find_form(const char *name, enum help_form *form);

/* To stdout. */
void help_write(const struct help_page *page, enum help_form form);
void help_write_overview(FILE *out, const struct help_overview *overview, enum help_form form);

#endif
