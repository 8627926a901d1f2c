/* A thread's life under the agent, from its creation to its last destructor.
 * All but thread_life_init and thread_life_begin is signal-safe. */
#ifndef XAGENT_AGENT_THREAD_LIFE_H
#define XAGENT_AGENT_THREAD_LIFE_H

#include "agent/thread.h"

/* Returns the block for the calling thread, which is the first, or NULL. */
struct thread *thread_life_init(void);

/* For the creator of a thread: its block, or NULL if it is not to be sampled. */
struct thread *thread_life_prepare(const struct thread_launch *launch);

/* For the thread itself. It ends its life by itself. */
void thread_life_begin(struct thread *thread);

/* The steps of that, for the thread itself, with all signals blocked. `mask` is the real one from
 * before. thread_life_leave gives the block back, and returns the mask that the host expects. */
void thread_life_enter(struct thread *thread, signal_mask mask, struct unwind_range stack);
signal_mask thread_life_leave(struct thread *thread, signal_mask mask);

/* Writes a thread's last samples and stops its signals. The caller holds its track's lock. */
void thread_life_stop(struct thread *thread);

/* Whether it is among the last threads to have left, which the kernel may still list. */
bool thread_life_has_just_ended(uint32_t tid);

/* In a forked child, after thread_forget_others: starts the caller's sampling anew. */
void thread_life_after_fork(void);

/* As signal_stack_change, and lets walks read the new stack. */
long thread_life_change_signal_stack(struct host_thread *host, const stack_t *stack, stack_t *old);

#endif
