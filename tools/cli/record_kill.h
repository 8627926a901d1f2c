/* Adds to a recording what its agent cannot: when the process was killed. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_RECORD_KILL_H
#define XAGENT_TOOLS_CLI_RECORD_KILL_H

#include <sys/types.h>

#include "tools/cli/record_output.h"

/* Call it as soon as the command has ended. Only wall time needs it, and only a single file gets
 * it.
 */
void record_kill_append(const struct record_output *output, const struct settings *settings,
                        pid_t pid);

#endif
