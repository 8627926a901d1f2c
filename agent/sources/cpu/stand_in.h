/* Setting up the perf clock costs a thread five times what a timer does. So a thread that is likely
 * to be short starts with the timer clock as a stand-in, and gets perf at its second tick. A loop
 * on a timer of its own may never meet a tick, so its blocking calls are a second occasion.
 * The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_CPU_STAND_IN_H
#define XAGENT_AGENT_SOURCES_CPU_STAND_IN_H

#include "agent/sources/cpu/clock.h"

/* Whether these settings leave the choice to the agent, given that perf works. */
bool stand_in_is_allowed(const struct event_settings *settings);

/* In each thread itself, whatever its clock: what it shows decides for later ones. */
void stand_in_note_start(const struct sampler *sampler);
void stand_in_note_end(const struct sampler *sampler);

bool stand_in_is_wanted(const struct cpu_sampler *sampler);

/* Once the timer clock runs, and once it is given up. The second may be repeated. */
void stand_in_enter(struct cpu_sampler *sampler);
void stand_in_leave(struct cpu_sampler *sampler);

/* At a blocking call. If it returns false, it has set the time of the next review. */
bool stand_in_is_outlived(struct cpu_sampler *sampler);

#endif
