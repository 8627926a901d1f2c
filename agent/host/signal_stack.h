/* Each thread's real signal stack is the agent's, so that a sample needs no room on a tiny stack of
 * the host, and never touches a signal stack that the host shares or has freed. The frames of the
 * host's own signals are moved to where the kernel would have put them.
 * Each call is for the calling thread. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_SIGNAL_STACK_H
#define XAGENT_AGENT_HOST_SIGNAL_STACK_H

#include "agent/host/host_action.h"
#include "agent/host/host_thread.h"

/* The caller has all signals blocked. */
void signal_stack_attach(struct host_thread *thread);
void signal_stack_detach(struct host_thread *thread);

/* Where the host's handlers with SA_ONSTACK run. */
stack_t signal_stack_for_handlers(const struct host_thread *thread);

/* Whether the kernel would report the caller as being on the host's signal stack. */
bool signal_stack_is_in_use(const struct host_thread *thread);

/* As the sigaltstack system call. The caller has all signals blocked. */
long signal_stack_change(struct host_thread *thread, const stack_t *stack, stack_t *old);

/* Moves the signal frame at `frame` off the agent's stack, and only then sets the handler's mask: a
 * second signal must find the first where it belongs. The caller has all signals blocked. */
struct arch_jump signal_stack_enter_handler(const struct kernel_action *action, int number,
                                            ucontext_t *context, uintptr_t frame);

#endif
