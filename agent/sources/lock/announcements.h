/* Limits how often the calling thread writes that it is about to wait. Each of a few call sites has
 * its own allowance, so that a busy one does not silence the rare one that deadlocks. Signal-safe.
 */
#ifndef XAGENT_AGENT_SOURCES_LOCK_ANNOUNCEMENTS_H
#define XAGENT_AGENT_SOURCES_LOCK_ANNOUNCEMENTS_H

#include <stdbool.h>
#include <stdint.h>

bool announcements_allow(const void *caller, int64_t now_ns);

#endif
