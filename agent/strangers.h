/* Finds the threads that run without the agent's knowledge, such as one that a callback of aio runs
 * in. It looks in /proc/self/task after an isolated library is loaded, and about every 40 ms while
 * a known thread runs.
 *
 * A thread that can safely take a signal is "invited": a timer on its own CPU clock sends it one,
 * and so never wakes it. The handler then adopts it. The others, such as io_uring's workers, are
 * named in a warning. Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_STRANGERS_H
#define XAGENT_AGENT_STRANGERS_H

#include <stdbool.h>
#include <stdint.h>

/* From the handler of a known thread, which holds no lock. Now and then it costs a system call. */
void strangers_look_if_due(int64_t now_ns);

/* After code has run that may have started threads. It gives them a moment to get going. */
void strangers_look_for_new(void);

/* Before the last write. It invites nobody. */
void strangers_name_remaining(void);

/* Whether the calling thread was invited. It is so only once. */
bool strangers_accept_invitation(void);

void strangers_withdraw_invitations(void);
void strangers_after_fork(void);

#endif
