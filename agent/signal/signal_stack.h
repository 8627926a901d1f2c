/* Each thread has a signal stack, so that a sample needs no room on a tiny stack of the host. It is
 * the agent's unless the host installs one that will do. Each call is for the calling thread.
 * Signal-safe. */
#ifndef XAGENT_AGENT_SIGNAL_SIGNAL_STACK_H
#define XAGENT_AGENT_SIGNAL_SIGNAL_STACK_H

#include <signal.h>
#include <stdbool.h>

struct thread;

void signal_stack_init(void); /* not signal-safe */

/* The caller has all signals blocked. */
void signal_stack_attach(struct thread *thread);
void signal_stack_detach(struct thread *thread);

/* As the sigaltstack system call. */
long signal_stack_change(struct thread *thread, const stack_t *stack, stack_t *old);

/* Whether the caller is running on a small signal stack of the host. */
bool signal_stack_is_tight(const struct thread *thread);

#endif
