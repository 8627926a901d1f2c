/* Empties a track into a writer, and says when that is due. The caller holds the track's lock and
 * has all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_DRAIN_H
#define XAGENT_AGENT_RECORDER_DRAIN_H

#include "agent/recorder/track.h"

/* Samples wait no longer than this, as long as any thread runs. */
#define DRAIN_LONGEST_WAIT_NS NS_PER_SECOND

bool drain_is_due(struct track *track, int64_t now_ns);

/* Whether it cannot wait for the main writer. */
bool drain_is_urgent(struct track *track);

/* `cpu_ns` is the CPU time that the track has used since its last drain. */
void drain_track(struct writer *writer, struct track *track, int64_t now_ns, uint64_t cpu_ns);

/* The weight of an event that this process, and those that it was forked from, have written. */
uint64_t drain_written_weight(unsigned event);

#endif
