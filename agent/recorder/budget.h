/* Bounds the agent's share of a thread's time, in two ways. Walks and writes get a tenth: past
 * that, samples are skipped, and their weight goes to a later one in the same state. A signal costs
 * time even so. If signals take half of the thread's time, its periods are doubled. The caller
 * holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_BUDGET_H
#define XAGENT_AGENT_RECORDER_BUDGET_H

#include "agent/recorder/track.h"

/* Whether a sample of this weight may have a walk. */
bool budget_allows_walk(const struct stream *stream, uint64_t weight);

/* Around the taking of samples. The second gets what the first returned, and returns the cost. */
int64_t budget_start_timing(struct track *track, int64_t now_ns);
int64_t budget_stop_timing(struct track *track, int64_t start_ns);

/* Once for each signal, with the time of its arrival. */
void budget_charge(struct track *track, int64_t signal_ns, int64_t sampling_ns, int64_t writing_ns);

/* For each signal that a longer period would make rarer. Returns true if it has raised the track's
 * `doublings`; the caller then attaches the samplers anew. */
bool budget_charge_delivery(struct track *track, int64_t signal_ns, int64_t sampling_ns);

/* For the signals that count events exactly, which are never thinned out. It warns if they take
 * enough of the thread's time to distort a profile of time that is recorded beside them. */
void budget_watch_counting(struct track *track, int64_t signal_ns);

#endif
