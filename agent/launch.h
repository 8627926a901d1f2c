/* Passes the recording on to the programs that the host runs. A child of vfork, or of a clone in
 * assembly, is recorded only from its exec on.
 *
 * The recording's descriptor is inherited only by programs that may load the agent, and so not by
 * static or setuid ones. There is one exception. Once the file is out of reach by its path, as
 * after setuid, a spawn in another thread or a raw exec can pass the descriptor to any program.
 * Signal-safe. */
#ifndef XAGENT_AGENT_LAUNCH_H
#define XAGENT_AGENT_LAUNCH_H

#include "agent/host/executable.h"

/* Runs `launch`, an exec or a spawn of `program`, with the environment that it should get. It works
 * in a vfork child too. Returns what `launch` does, with its errno. */
typedef int launcher(char *const *environment, const void *arguments);
int launch_exec(launcher *launch, struct executable_name program, char *const *environment,
                const void *arguments);
int launch_spawn(launcher *launch, struct executable_name program, char *const *environment,
                 const void *arguments);

/* Before system or popen, which take the environment as it is. */
void launch_prepare_for_shell(void);

#endif
