/* The events that need hooks in malloc or in locks are in a second library, which is the whole
 * agent and the hooks. So a CPU profile pays nothing for them. No side effects. Not signal-safe. */
#ifndef XAGENT_AGENT_SHARED_HOOKS_LIBRARY_H
#define XAGENT_AGENT_SHARED_HOOKS_LIBRARY_H

#include "agent/shared/settings.h"

#define HOOKS_LIBRARY_NAME "libxagent-hooks.so"

/* For the plain agent, at `agent_path`, that is asked for such an event: what to preload instead.
 */
void hooks_library_advice(const char *event, const char *agent_path,
                          char message[SETTINGS_MESSAGE_SIZE]);

#endif
