/* Starts and stops all of a thread's samplers together. The caller holds the track's lock, has all
 * signals blocked, and may be another thread. Signal-safe. */
#ifndef XAGENT_AGENT_SAMPLERS_H
#define XAGENT_AGENT_SAMPLERS_H

#include "agent/thread.h"

/* For a new thread, or the one that is left after a fork, which owns no timer and no perf event. */
void samplers_begin(struct thread *thread);

/* Leaves out of the recording all that the thread has done since it was last drained. */
void samplers_skip_past(struct thread *thread);

/* Gives the thread the signals that the agent's phase calls for, or none. */
void samplers_follow_phase(struct thread *thread);
void samplers_detach(struct thread *thread);

#endif
