/* Keeps the agent from making a system call that a seccomp filter would kill the host for.
 * All but seccomp_init is signal-safe. */
#ifndef XAGENT_AGENT_HOST_SECCOMP_H
#define XAGENT_AGENT_HOST_SECCOMP_H

#include <linux/filter.h>

#include "agent/shared/probe.h"

/* For the filters that the process was started under. */
void seccomp_init(const struct seccomp_probe *probe);

/* Before the host installs a filter; NULL stands for strict mode. If the filter denies calls that
 * the agent cannot do without, this ends the recording. */
void seccomp_before_filter(const struct sock_fprog *program);

/* Gives up perf if the calling thread has a filter that the wrappers did not see. */
void seccomp_notice_raw_filter(void);

#endif
