/* Keeps the agent's signal out of the host's blocking calls, which it would end with EINTR.
 * The default clocks never fire inside one, so usually there is nothing to do. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_WAIT_H
#define XAGENT_AGENT_HOST_WAIT_H

#include <stdatomic.h>

#include "agent/base/arch.h"
#include "agent/base/sys.h"

struct thread;

struct wait_state {
    /* While this is set and another thread holds the lock, the stack above `registers` stands
     * still, and that thread may walk it. */
    atomic_bool is_under_way;
    struct arch_registers registers;
    int64_t start_ns;
    int64_t cpu_ns;
    volatile bool is_ending; /* a signal that arrives now was held back by the wait */

    atomic_bool is_listening;    /* in sigwait, or waiting on what may be a signalfd */
    atomic_bool unblocks_signal; /* in a call whose own mask lets the host's SIGURG in */
    volatile bool was_interrupted_in_vain;
};

enum wait_kind {
    WAIT_PLAIN,
    WAIT_WATCHES,  /* on descriptors, with a mask that the caller hands to the kernel */
    WAIT_LISTENS,  /* takes pending signals itself */
    WAIT_UNBLOCKS, /* with a mask of the host's that lets SIGURG in */
};

/* One call of a wrapper. */
struct wait {
    struct arch_registers registers;
    struct thread *thread; /* NULL if there was nothing to guard */
    signal_mask mask;      /* the real one, before */
    bool is_suspended;
};

/* Whether wrappers need to call wait_begin at all. */
extern atomic_bool wait_is_guarded;

void wait_init(void);

/* Called once SIGURG from elsewhere is known to come: it must not interrupt threads that ignore or
 * block it. */
void wait_expect_host_signals(void);

/* In the wrapper's own frame. Both keep errno. */
#define WAIT_BEGIN(wait, kind)                      \
    do {                                            \
        ARCH_CAPTURE_REGISTERS(&(wait)->registers); \
        wait_begin((wait), (kind));                 \
    } while (0)
void wait_begin(struct wait *wait, enum wait_kind kind);
void wait_end(struct wait *wait);

#endif
