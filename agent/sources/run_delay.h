/* A thread that is woken may have to wait for a CPU. Only the kernel's scheduler statistics tell
 * that from being blocked, and they are dear to read. So they are read before a drain at most, and
 * the delay that preemptions do not explain is shared among the thread's wake-ups.
 * The caller holds the track's lock and has all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_RUN_DELAY_H
#define XAGENT_AGENT_SOURCES_RUN_DELAY_H

#include "agent/sources/source.h"

struct run_delay {
    bool has_begun;
    int64_t total_ns; /* the kernel's, at the last reading; negative if unknown */
    int64_t read_at_ns;
    int64_t preempted_ns; /* known since then to be no wake-up's; the source adds to it */
    int64_t wake_ups;     /* since then */
    bool has_host_woken;  /* not all of them were the agent's doing */
    int64_t unplaced_ns;  /* read, and not yet moved */
    int64_t a_wake_up_ns; /* the share of each */
};

/* Each time that the thread's sampling starts. */
void run_delay_start(struct run_delay *delay, const struct sampler *sampler, int64_t cpu_ns);

/* Moves time from the stream's blocked entries to ready ones at the same stacks. */
void run_delay_settle(struct run_delay *delay, const struct sampler *sampler, int64_t now_ns,
                      bool is_last);

/* Whether the kernel has the thread running or ready. */
bool run_delay_is_runnable(const struct sampler *sampler);

#endif
