/* What a wrapper does around a blocking call of the host's: the host layer keeps the agent's signal
 * out, and the sources learn of the wait. Signal-safe; errno is kept. */
#ifndef XAGENT_AGENT_BLOCKING_CALL_H
#define XAGENT_AGENT_BLOCKING_CALL_H

#include "agent/host/wait.h"

void blocking_call_review_if_due(void);

/* What a wrapper does first. Returns whether it must go on to the two below. */
static inline bool blocking_call_announce(void) {
    if (host_thread_self != NULL && host_thread_self->review_ns != 0)
        blocking_call_review_if_due();
    return wait_is_watched;
}

/* In the wrapper's own frame. The wait's stack ends in `called`, or with NULL in the wrapper. */
#define BLOCKING_CALL_BEGIN(wait, kind) BLOCKING_CALL_BEGIN_IN(wait, kind, NULL)
#define BLOCKING_CALL_BEGIN_IN(wait, kind, called)  \
    do {                                            \
        (wait)->function = (void *)(called);        \
        ARCH_CAPTURE_REGISTERS(&(wait)->registers); \
        blocking_call_begin((wait), (kind));        \
    } while (0)
void blocking_call_begin(struct wait *wait, enum wait_kind kind);

/* Does nothing for a wait that is all zeros. */
void blocking_call_end(struct wait *wait);

/* Before a long jump, which may leave a blocking call that a signal handler has interrupted. */
void blocking_call_abandon(void);

#endif
