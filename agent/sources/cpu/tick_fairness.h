/* Tells whether the kernel's tick meets a process's short threads at random points of their work.
 * It does not if a timer loop creates them, nor on a CPU that they must share, where the scheduler
 * lets them in at a tick. The tick then meets them always at the same age, or never, and a CPU
 * timer cannot sample them fairly. Lock-free and signal-safe: a race only loses one observation. */
#ifndef XAGENT_AGENT_SOURCES_CPU_TICK_FAIRNESS_H
#define XAGENT_AGENT_SOURCES_CPU_TICK_FAIRNESS_H

#include <stdbool.h>
#include <stdint.h>

/* `now_ns` is on the monotonic clock. */
void tick_fairness_add_start(int64_t now_ns, int64_t tick_ns);
void tick_fairness_add_end(bool was_preempted);

/* False until several threads have shown it. */
bool tick_is_fair(void);

#endif
