/* Runs `xagent record` behind the screen of `xagent top`. The screen owns the terminal, so the
 * command reads no keys, and what it writes there is kept until the screen has closed.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_TOP_COMMAND_H
#define XAGENT_TOOLS_CLI_TOP_COMMAND_H

#include <signal.h>
#include <stdio.h>

#include "tools/base/string_list.h"
#include "tools/cli/options.h"

struct top_command {
    pid_t pid;  /* of the recorder */
    FILE *kept; /* what was meant for the terminal; NULL without a screen */
    off_t shown;
};

/* `words` are the arguments of `record`. The caller has blocked screen_signals, and `mask` is what
 * was blocked before. Says why if it fails. */
bool top_command_start(struct top_command *command, const struct string_list *words,
                       bool has_screen, const sigset_t *mask);

/* Shows what was kept, and waits for the end, passing signals on. Returns the exit status. */
int top_command_finish(struct top_command *command);

#endif
