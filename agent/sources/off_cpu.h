/* A thread's wall time off the CPU: whether it was blocked or ready, and in how many waits. A
 * wrapped call is measured from its start to its end. Anything else is seen by signals, and told
 * apart by the thread's context switches. The caller holds the track's lock, except around waits.
 * Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_OFF_CPU_H
#define XAGENT_AGENT_SOURCES_OFF_CPU_H

#include "agent/sources/hrtimer.h"
#include "agent/sources/switches.h"
#include "agent/sources/wait_tally.h"
#include "agent/sources/wall_balance.h"

struct off_cpu {
    struct hrtimer *hrtimer;
    struct wall_balance balance;
    struct wait_tally tally;

    /* The wrapped call that is under way, or was the last. */
    void *function;
    atomic_bool is_measuring;
    struct call_watch watch;
    int64_t written_ns; /* of its time */

    /* Since the last signal. */
    struct switches switches;
    bool has_switches;   /* they may be from before a pause otherwise */
    bool had_preemption; /* among the switches that the last signal counted */
    int64_t measured_ns;
    long measured_switches;

    long uncounted_waits; /* outside the wrappers; -1 after the agent has woken the thread */
};

/* After each hrtimer_start. */
void off_cpu_start(struct off_cpu *off_cpu, struct hrtimer *hrtimer);

/* Between hrtimer_examine and hrtimer_follow: records the finding's time off the CPU. Returns for
 * how long the thread is known to have been preempted since the last signal. */
int64_t off_cpu_on_signal(struct off_cpu *off_cpu, const struct interrupt *interrupt,
                          const struct hrtimer_finding *finding);

/* As hrtimer_take_due_time, less what measured waits have covered. */
int64_t off_cpu_take_due_time(struct off_cpu *off_cpu, int64_t now_ns);

/* Charges the due time to the remembered stack. */
void off_cpu_take_sleep(struct off_cpu *off_cpu, int64_t now_ns, bool is_last);

/* A frame for the function that the wrapper calls, or 0. The second is 0 too unless the present
 * signal was held back by the wrapper. */
uint64_t off_cpu_leaf(const struct off_cpu *off_cpu);
uint64_t off_cpu_leaf_at_signal(const struct off_cpu *off_cpu);

/* Before hrtimer_before_wait. It keeps errno. */
void off_cpu_end_outer_wait(struct off_cpu *off_cpu, const struct wait *wait);

/* After hrtimer_before_wait, and before hrtimer_after_wait. They keep errno. */
void off_cpu_before_wait(struct off_cpu *off_cpu, const struct wait *wait);
void off_cpu_after_wait(struct off_cpu *off_cpu, const struct wait *wait);

#endif
