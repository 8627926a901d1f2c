/* Keeps the agent's signal out of the host's blocking calls, which it would end with EINTR.
 *
 * The default clocks never fire inside a call, so usually there is nothing to do. With hrtimer,
 * wall time, --kernel and the events that occur only in the kernel, the signal is blocked for the
 * length of each wrapped call, which costs two or three more system calls. A handler of the host's
 * that interrupts such a call is therefore not sampled, and its time goes to the call. Calls that
 * are not wrapped mostly restart by themselves. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_WAIT_H
#define XAGENT_AGENT_HOST_WAIT_H

#include "agent/host/host_thread.h"

enum wait_kind {
    WAIT_PLAIN,
    WAIT_WATCHES,  /* on descriptors, with a mask that the caller hands to the kernel */
    WAIT_LISTENS,  /* takes pending signals itself */
    WAIT_UNBLOCKS, /* with a mask of the host's that lets SIGURG in */
};

/* One call of a wrapper. */
struct wait {
    struct arch_registers registers;
    void *function;             /* the one that the wrapper calls, or NULL */
    struct host_thread *thread; /* NULL if there was nothing to guard */
    signal_mask mask;           /* the real one, before */
    enum wait_kind kind;
    bool stops_timers; /* instead of blocking their signal */
};

/* Whether wrappers need to tell the agent of a blocking call at all. */
extern atomic_bool wait_is_watched;

/* To guard is to keep the agent's signal out of waits. They may be watched for other reasons too.
 */
void wait_init(bool guards, bool watches);

/* Called once SIGURG from elsewhere is known to come: it must not interrupt threads that ignore or
 * block it. */
void wait_expect_host_signals(void);

/* The steps of one wait, in this order; all keep errno. If `stops_timers` is set, the caller stops
 * the thread's real-time timers after the first, and starts them again before the last.
 * wait_prepare returns false, and the others are left out, if there is nothing to guard. */
bool wait_prepare(struct wait *wait, enum wait_kind kind);
void wait_enter(struct wait *wait);
/* Returns false if a wait in a signal handler has ended this one already. */
bool wait_leave(struct wait *wait);
void wait_finish(struct wait *wait);

#endif
