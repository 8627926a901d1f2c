/* What others need from the two clocks on a high-resolution timer. For any other clock these do
 * nothing. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_HRTIMER_H
#define XAGENT_AGENT_SOURCES_HRTIMER_H

#include "agent/sources/cpu/clock.h"

/* Whether the thread has wall time from before `instant_ns` that no sample covers. Needs no lock.
 */
bool hrtimer_is_overdue(const struct thread *thread, int64_t instant_ns);

/* Charges a sleeping thread's wall time up to now, without waking it. The caller holds its lock. */
void hrtimer_charge_sleep(struct thread *thread, int64_t now_ns);

/* For the thread itself, before a wrapped wait: ends the back-off from an earlier sleep. */
void hrtimer_catch_up(struct thread *thread);

/* For the thread itself, around a wait in which the signal cannot just be blocked. */
void hrtimer_suspend(struct thread *thread);
void hrtimer_resume(struct thread *thread);

#endif
