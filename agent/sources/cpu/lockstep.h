/* Notices a thread that runs in step with the kernel's tick, as a loop on a timer of its own may.
 * The tick then meets the same points of the loop every time, and unlike the other clocks it cannot
 * be moved. A fair tick finds a thread running as often as the thread runs, so there are two signs:
 * the ticks that found it do not add up to its CPU time, or every nth tick finds it far more often.
 * The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_CPU_LOCKSTEP_H
#define XAGENT_AGENT_SOURCES_CPU_LOCKSTEP_H

#include "agent/sources/cpu/account.h"

enum { LOCKSTEP_CYCLE = 120 }; /* in ticks; most short cycles divide it */

struct lockstep {
    bool is_started;
    int64_t start_cpu_ns;
    int64_t start_user_ticks_ns;
    int64_t signals;

    /* The ticks are judged a window at a time. */
    int64_t window_ns;
    int64_t window_cpu_ns;
    long window_switches;
    int64_t ticks;
    uint8_t hits[LOCKSTEP_CYCLE];
};

void lockstep_start(struct lockstep *lockstep, const struct cpu_account *account);

/* These two leave a warning if they find it. The first is for the thread itself, at each signal of
 * its CPU timer. The second is for its end, as the tick may never have found it. */
void lockstep_on_tick(struct lockstep *lockstep, const struct cpu_account *account, int64_t now_ns,
                      int64_t cpu_ns);
void lockstep_check_total(const struct lockstep *lockstep, const struct cpu_account *account);

#endif
