/* Whatever the events, a recording says how much CPU time the kernel charged each thread. This
 * keeps count of how much of that has been written, so that none counts twice, even across an exec.
 * Callers hold the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_CPU_USAGE_H
#define XAGENT_AGENT_RECORDER_CPU_USAGE_H

#include "agent/recorder/track.h"

/* The arguments are the CPU times that earlier images of this process have recorded. */
void cpu_usage_begin_process(int64_t first_thread_ns, int64_t process_ns);

/* `cpu_ns` is the thread's CPU clock now. */
void cpu_usage_begin_track(struct track *track, int64_t cpu_ns);

/* Leaves out of the recording all that the process has used so far. */
void cpu_usage_skip_process(void);

/* What the thread has used since it was last taken. Only the second needs the lock. */
int64_t cpu_usage_unreported_ns(const struct track *track);
uint64_t cpu_usage_take(struct track *track);

/* What the recording lacks of this much of the process's CPU clock. It then counts as recorded. */
uint64_t cpu_usage_take_rest(int64_t process_ns);

int64_t cpu_usage_recorded_ns(void);

#endif
