/* What one thread of the host believes about its signals. An entry is reused for a later thread but
 * never unmapped, so a pointer to one is always safe to follow. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_HOST_THREAD_H
#define XAGENT_AGENT_HOST_HOST_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "agent/base/sys.h"
#include "agent/shared/settings.h"

/* By default it is ignored, so a stray one harms nobody, and it does not queue. */
#define AGENT_SIGNAL SIGURG
#define AGENT_SIGNAL_BIT SIGNAL_BIT(AGENT_SIGNAL)

enum { HOST_THREAD_PERF_DESCRIPTORS = 8 }; /* of one event: one for each kind of core, twice */

struct host_mask {
    signal_mask last_set; /* the real mask after the host's last change */
    bool last_blocked;    /* whether that change left the signal blocked */
    bool has_pattern;
    signal_mask pattern; /* the other signals that were blocked along with it */
};

enum held_state { HELD_EMPTY, HELD_BUSY, HELD_FULL };

/* A signal that the agent holds for the host. As in the kernel, a second merges with it. */
struct held_signal {
    _Atomic enum held_state state;
    siginfo_t info;
};

struct wait_state {
    /* While this is set and another thread holds this one's track, the stack above `registers`
     * stands still, and that thread may walk it. */
    atomic_bool is_under_way;
    struct arch_registers registers;
    bool has_blocked_signal;
    volatile bool is_ending; /* a signal that arrives now was held back by the wait */

    atomic_bool is_listening;    /* in sigwait, or waiting on what may be a signalfd */
    atomic_bool unblocks_signal; /* in a call whose own mask lets the host's SIGURG in */
    volatile bool was_interrupted_in_vain;
};

struct host_thread {
    struct host_thread *next; /* in the list of all entries */
    atomic_bool is_live;
    bool is_adopted; /* it may sleep outside the wrappers, and end unseen */
    uint32_t tid;
    pthread_t handle;
    struct host_mask mask;
    struct wait_state wait;
    _Atomic int64_t review_ns; /* from then on, a source wants to know of a blocking call; or 0 */
    /* By event, each plus one, the newest first. They are long closed, but signals carry them. */
    int perf_descriptors[SETTINGS_MAX_EVENTS][HOST_THREAD_PERF_DESCRIPTORS];
    struct held_signal held;
    _Atomic int redeliveries_under_way; /* from other threads, which may outlast this one's life */
    stack_t signal_stack;
};

/* NULL in a thread that the agent does not know. */
extern __thread struct host_thread *host_thread_self;

/* The same for a wrapper: also NULL if the agent is calling, or does not track this process. */
struct host_thread *host_thread_calling(void);

void host_thread_add(struct host_thread *thread);
struct host_thread *host_thread_first(void);

#define FOR_EACH_HOST_THREAD(thread)                                            \
    for (struct host_thread * (thread) = host_thread_first(); (thread) != NULL; \
         (thread) = (thread)->next)                                             \
        if ((thread)->is_live)

/* For the calling thread, at its start or after a fork. Its mask and signal stack are kept. */
void host_thread_begin(struct host_thread *thread);

#endif
