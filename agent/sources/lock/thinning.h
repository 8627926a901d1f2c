/* Decides which waits and holds are sampled, and what each stands for.
 *
 * One that is at least as long as the interval is always sampled, and weighs its own length. The
 * shorter ones of a thread are laid end to end, and a sample is taken at each interval along that
 * line, from a random start. So the chance is in proportion to the length, and the thread's total
 * is right to within an interval. The interval grows until the process takes about a thousand
 * samples a second in each role. Each call is for the calling thread. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_LOCK_THINNING_H
#define XAGENT_AGENT_SOURCES_LOCK_THINNING_H

#include "writer/format.h"

/* Returns the weight, or 0 if there is to be no sample. */
uint64_t thinning_weigh(enum format_lock_role role, uint64_t length_ns, int64_t now_ns);

#endif
