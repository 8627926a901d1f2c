/* The agent's memory for each thread: a stack to work on, then what the host layer, the recorder
 * and each source keep. Blocks are recycled but never unmapped, so a pointer to one is always safe
 * to follow. Signal-safe. */
#ifndef XAGENT_AGENT_THREAD_H
#define XAGENT_AGENT_THREAD_H

#include "agent/base/agent_stack.h"
#include "agent/sources/source.h"
#include "agent/sources/timer.h"

enum thread_origin {
    THREAD_WRAPPED,  /* all others are adopted */
    THREAD_ISOLATED, /* by a library that is bound past the wrappers */
    THREAD_CLONED,
    THREAD_FOUND, /* while it was running */
};

/* No walk then reads the stack directly. A size of 0 stands for the main thread's. */
enum { THREAD_UNKNOWN_STACK_SIZE = 1 };

/* What a new thread needs from the one that creates it. */
struct thread_launch {
    void *routine;
    void *argument;
    size_t stack_size;
    enum thread_origin origin;
};

/* The track's lock covers the samplers, the poll timer and `host.is_live` too. */
struct thread {
    struct host_thread host; /* first, so that the host layer's list is the list of blocks */
    struct sampler *samplers[SETTINGS_MAX_EVENTS]; /* by event */
    struct timer poll_timer;
    struct thread *next_free;
    struct thread_launch launch;
    int exit_rounds;
    /* An adopted thread's. */
    atomic_bool awaits_reaping;
    struct timer life_timer; /* never armed */
    uintptr_t spare_tls;     /* stays with the block */
    struct track track;
};

static inline struct thread *thread_of(struct host_thread *host) {
    return (struct thread *)host;
}

/* NULL in a thread that the agent does not know. */
static inline struct thread *thread_self(void) {
    return thread_of(host_thread_self);
}

#define FOR_EACH_THREAD(thread)                                                       \
    for (struct thread * (thread) = thread_of(host_thread_first()); (thread) != NULL; \
         (thread) = thread_of((thread)->host.next))                                   \
        if ((thread)->host.is_live)

/* The agent's stack lies just below the block. */
static inline char *thread_stack_bottom(const struct thread *thread) {
    return (char *)thread - AGENT_STACK_SIZE;
}

/* A block is taken by the creator of a thread. It is given back when the thread
 * ends, or by the creator if there is no thread after all. */
struct thread *thread_take(const struct thread_launch *launch);
void thread_give_back(struct thread *thread);

/* In a forked child. */
void thread_forget_others(void);

#endif
