/* The life of adopted threads, which are those that the wrapper of pthread_create has not started.
 * The agent meets them in three ways:
 * - A library from RTLD_DEEPBIND or dlmopen has its imports pointed at the agent
 *   (host/rebinding.h).
 * - The wrapper of clone starts its thread with a stack and thread-local storage of the agent's.
 * - Any other is found in /proc while it runs (strangers.h). Its time until then is unsampled.
 *
 * An adopted thread may end without telling the agent, so another thread later writes its last
 * samples and frees its timers and its block (thread.h). It may also sleep in a call that no
 * wrapper guards, so it gets only signals that come while it runs: a CPU timer stands in for
 * hrtimer and --kernel, and events that occur only in the kernel leave it out. Signal-safe. */
#ifndef XAGENT_AGENT_ADOPTION_H
#define XAGENT_AGENT_ADOPTION_H

#include "agent/thread.h"

/* For the creator of a thread, before it takes a block: keeps ended threads from piling up. */
void adoption_make_room(void);

/* For a thread of any libc, around its start routine. The first is not signal-safe. */
void adoption_begin(struct thread *thread);
void adoption_end(void);

/* The same for one that is running already, in the signal's handler. */
void adoption_begin_at_signal(ucontext_t *context);

/* For the creator of a thread of clone(2): its block, or NULL. The thread is then to run
 * adoption_run_clone with that. Neither needs thread-local storage. */
struct thread *adoption_prepare_clone(int (*function)(void *), void *argument);
int adoption_run_clone(void *block);

/* The caller's block if it is such a thread, or else NULL. The second calls a function with the
 * agent's storage and stack. The caller has all signals blocked. */
struct thread *adoption_find_clone(void);
bool adoption_call_in_clone(struct thread *thread, void (*function)(void *), void *argument);

/* sigaltstack for such a thread. The agent's stack serves while it has none of its own. */
long adoption_change_clone_stack(const struct thread *thread, const stack_t *stack, stack_t *old);

/* Takes back what ended threads have left. The caller has all signals blocked, and holds no lock.
 */
void adoption_reap(void);

/* In a forked child, before the caller's sampling starts anew. */
void adoption_after_fork(void);

#endif
