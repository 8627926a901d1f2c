/* The agent's block for each thread: its clock, its samples, and a stack to work on.
 * Blocks are recycled but never unmapped, so a pointer to one is always safe to follow.
 * Signal-safe, except where a declaration says otherwise. */
#ifndef XAGENT_AGENT_THREAD_H
#define XAGENT_AGENT_THREAD_H

#include <pthread.h>

#include "agent/base/lock.h"
#include "agent/host/host_mask.h"
#include "agent/host/host_signal.h"
#include "agent/host/wait.h"
#include "agent/recorder/buffer.h"
#include "agent/recorder/labels.h"
#include "agent/sources/cpu/clock.h"
#include "agent/sources/cpu/ledger.h"
#include "unwind/unwind.h"

enum { THREAD_STACK_SIZE = 128 << 10 }; /* Go's handlers run on it too */

/* What a new thread needs from the one that creates it. */
struct thread_launch {
    void *routine;
    void *argument;
    size_t stack_size;
};

struct thread {
    struct thread *next; /* in the list of all blocks */
    struct thread *next_free;

    /* The lock covers is_live, identity, clock, ledger and buffer. The thread's handler only tries
     * it, and skips its turn while another thread is flushing this one. */
    struct lock lock;
    atomic_bool is_live;
    bool is_in_agent; /* so that wrappers let the calls of libunwind through */
    struct writer_thread identity;
    struct unwind_space space;
    struct clock_state clock;
    struct ledger ledger;
    struct wait_state wait;
    struct host_mask mask;
    struct pending_signal pending;
    _Atomic int nudges_under_way; /* from other threads, which may outlast this one's life */

    pthread_t handle;
    struct thread_launch launch;
    int exit_rounds;
    stack_t host_signal_stack;

    struct labels labels;
    struct buffer buffer; /* last: it is large, and is touched only as far as it is used */
};

/* NULL in a thread that the agent does not know. */
extern __thread struct thread *thread_self;

#define FOR_EACH_THREAD(thread)                                                                  \
    for (struct thread * (thread) = thread_first(); (thread) != NULL; (thread) = (thread)->next) \
        if ((thread)->is_live)
struct thread *thread_first(void);

/* The thread as a wrapper may use it: NULL unless the host itself is calling, at home. */
struct thread *thread_of_host(void);

size_t thread_count(void);

static inline bool thread_is_alone(void) {
    return thread_count() <= 1;
}

/* The agent's stack lies just below the block. */
static inline char *thread_stack_bottom(const struct thread *thread) {
    return (char *)thread - THREAD_STACK_SIZE;
}

/* Calls a function on the agent's stack, if the thread has one. The first is for callers that
 * have all signals blocked; the second blocks them. Both keep errno. */
void thread_call_on_stack(void (*function)(void *), void *argument);
void thread_call(void (*function)(void *), void *argument);

/* Not signal-safe. A block is taken by the creator of a thread, and attached by the thread itself.
 * It is given back when the thread ends, or by the creator if there is no thread after all. */
bool thread_init(void);
struct thread *thread_take(const struct thread_launch *launch);
void thread_give_back(struct thread *thread);
void thread_attach(struct thread *thread);

/* In a forked child: forget the parent's threads, and later start the caller's clock anew. */
void thread_forget_others(void);
void thread_after_fork(void);

#endif
