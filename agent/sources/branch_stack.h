/* Makes a stack of the calls in the CPU's last-branch records (LBR). The caller has all signals
 * blocked. Signal-safe.
 *
 * The handler itself uses up some of the records at each sample. A stack is marked as cut unless it
 * reaches an entry point. */
#ifndef XAGENT_AGENT_SOURCES_BRANCH_STACK_H
#define XAGENT_AGENT_SOURCES_BRANCH_STACK_H

#include "agent/sources/perf_ring.h"
#include "unwind/unwind.h"

/* Writes the sample's callers, less the agent's own calls, and returns how many they are. */
size_t branch_stack_callers(const struct perf_sample *sample, unwind_frame *frames);

/* The records lose their root when they are full, which the handler's own calls can make them, and
 * they lack the calls from before sampling started. So only the outermost frame can vouch for them.
 * `start_routine` is the thread's, or NULL. */
bool branch_stack_is_whole(const struct perf_sample *sample, void *start_routine);

#endif
