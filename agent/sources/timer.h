/* POSIX timers that signal one thread. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_TIMER_H
#define XAGENT_AGENT_SOURCES_TIMER_H

#include "agent/host/own_signal.h"

/* Zero is a timer that does not exist yet. */
struct timer {
    int id_plus_one;
};

static inline bool timer_exists(const struct timer *timer) {
    return timer->id_plus_one != 0;
}

/* Creates the timer if need be, and returns 0 or -errno. For CAUSE_HRTIMER it follows the monotonic
 * clock, and `first_ns` is an instant; otherwise it follows the thread's CPU time. */
long timer_start(struct timer *timer, uint32_t tid, struct signal_origin origin, int64_t first_ns,
                 int64_t interval_ns);

/* These do nothing to a timer that does not exist, so its thread needs no lock for them. */
void timer_restart_at(const struct timer *timer, int64_t instant_ns, int64_t interval_ns);
void timer_stop(const struct timer *timer);

/* Whether the thread of a CPU timer has ended, even if its tid is in use again. It stops the timer.
 * Without one it goes by the tid. It needs no thread-local storage. */
bool timer_has_lost_thread(const struct timer *timer, uint32_t tid);

void timer_remove(struct timer *timer);

/* A point in the first period, so that threads shorter than a period are seen in proportion. */
int64_t timer_random_start(int64_t period_ns);

#endif
