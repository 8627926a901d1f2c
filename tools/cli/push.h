/* `xagent push` for a command that runs it in a process of its own. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_PUSH_H
#define XAGENT_TOOLS_CLI_PUSH_H

#include "tools/push/supervisor.h"

/* As command_push, which has no supervisor. */
int command_push_supervised(int argc, char **argv, const struct push_supervisor *supervisor);

#endif
