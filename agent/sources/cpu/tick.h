/* A timer on a thread's CPU time. It fires only on the kernel's tick, and tells whether that found
 * the thread in the kernel. The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_CPU_TICK_H
#define XAGENT_AGENT_SOURCES_CPU_TICK_H

#include "agent/sources/cpu/account.h"
#include "agent/sources/timer.h"

struct tick {
    struct timer timer;
    int64_t user_ticks_ns;    /* at its last signal */
    int64_t sampled_since_ns; /* what another clock has charged since then */
};

/* Returns 0 or -errno. */
long tick_start(struct tick *tick, const struct sampler *sampler, int64_t first_ns,
                int64_t interval_ns);

/* For each of its signals. It writes off the time in which the thread had the signal blocked. */
enum format_state tick_examine(struct tick *tick, struct cpu_account *account,
                               const struct interrupt *interrupt, int64_t interval_ns);

#endif
