/* POSIX timers that signal one thread. Callers hold the thread's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_TIMER_H
#define XAGENT_AGENT_SOURCES_TIMER_H

#include "agent/sources/cpu/clock.h"

/* These create the timer if need be, and return 0 or -errno. A first time of 0 stops it. */
long timer_start_cpu(struct thread *thread, int64_t first_ns, int64_t interval_ns);
long timer_start_hrtimer(struct thread *thread, int64_t first_instant_ns, int64_t interval_ns);

void timer_remove(int *timer);

/* A point in the first period, so that threads shorter than a period are seen in proportion. */
int64_t timer_random_start(int64_t period_ns);

/* For each signal of the CPU timer. Time in which the thread had the signal blocked is moved to the
 * ledger's unsampled weight. */
bool timer_tick_was_in_kernel(const struct visit *visit, int64_t interval_ns);

#endif
