/* Adapts the agent to a seccomp filter that the host installs. Signal-safe. */
#ifndef XAGENT_AGENT_SANDBOX_H
#define XAGENT_AGENT_SANDBOX_H

#include <linux/filter.h>

/* Before the host installs a filter; NULL stands for strict mode. If the filter denies calls that
 * the agent cannot do without, this ends the recording. */
void sandbox_before_filter(const struct sock_fprog *program);

#endif
