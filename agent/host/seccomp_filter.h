/* Runs a seccomp filter, a classic BPF program, without the kernel. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_SECCOMP_FILTER_H
#define XAGENT_AGENT_HOST_SECCOMP_FILTER_H

#include <linux/filter.h>
#include <stdbool.h>

enum { SECCOMP_MAY_ALLOW = 1, SECCOMP_MAY_FAIL = 2, SECCOMP_MAY_KILL = 4 };

/* All that it may do to the system call, with any arguments. An empty one kills. Traps and tracers
 * count as killing: the host's handler does not expect the agent's calls. */
unsigned seccomp_filter_verdicts(const struct sock_fprog *program, long number);

/* Whether the kernel accepts these instructions, of which there are 1 to BPF_MAXINSNS. */
bool seccomp_filter_is_valid(const struct sock_fprog *program);

#endif
