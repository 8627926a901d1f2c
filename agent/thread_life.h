/* A thread's life under the agent, from its creation to its last destructor.
 * Only thread_life_after_fork and thread_life_change_signal_stack are signal-safe. */
#ifndef XAGENT_AGENT_THREAD_LIFE_H
#define XAGENT_AGENT_THREAD_LIFE_H

#include "agent/thread.h"

/* Returns the block for the calling thread, which is the first, or NULL. */
struct thread *thread_life_init(void);

/* For the creator of a thread: its block, or NULL if it is not to be sampled. */
struct thread *thread_life_prepare(const struct thread_launch *launch);

/* For the thread itself. It ends its life by itself. */
void thread_life_begin(struct thread *thread);

/* In a forked child, after thread_forget_others: starts the caller's sampling anew. */
void thread_life_after_fork(void);

/* As signal_stack_change, and lets walks read the new stack. */
long thread_life_change_signal_stack(struct host_thread *host, const stack_t *stack, stack_t *old);

#endif
