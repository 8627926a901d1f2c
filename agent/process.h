/* The life of a process image: its beginning, forks, execs and its end.
 * Signal-safe, except process_describe. */
#ifndef XAGENT_AGENT_PROCESS_H
#define XAGENT_AGENT_PROCESS_H

#include "agent/base/sys.h"
#include "agent/shared/session.h"

/* Fills in what agent.process says of who and when. */
void process_describe(void);

/* Starts this image's part of the recording. The caller has all signals blocked. */
void process_begin(void);

void process_before_fork(void);
void process_after_fork(bool is_child);

void process_end(void);

/* Runs `launch`, an exec or a spawn, with the environment that the new program should get. It
 * works in a vfork child too. Returns what `launch` does, with its errno. */
typedef int process_launcher(char *const *environment, const void *arguments);
int process_exec(process_launcher *launch, char *const *environment, const void *arguments);
int process_spawn(process_launcher *launch, char *const *environment, const void *arguments);

/* Before system or popen, which take the environment as it is. */
void process_prepare_for_shell(void);

#endif
