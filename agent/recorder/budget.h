/* Keeps the handler to a tenth of a thread's time. Once it has taken more, samples are skipped and
 * their weight goes to a later one. The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_BUDGET_H
#define XAGENT_AGENT_RECORDER_BUDGET_H

#include "agent/recorder/track.h"

#define BUDGET_BURST_NS (5 * NS_PER_MS) /* what the handler may take above its share */

static inline bool budget_is_spent(const struct track *track) {
    return track->budget.credit_ns < -BUDGET_BURST_NS;
}

/* Around the taking of samples. The second gets what the first returned, and returns the cost. */
int64_t budget_start_timing(const struct track *track, int64_t now_ns);
int64_t budget_stop_timing(struct track *track, int64_t start_ns);

/* Once for each signal, with the time of its arrival. */
void budget_charge(struct track *track, int64_t signal_ns, int64_t cost_ns);

#endif
