/* Runs a seccomp filter, a classic BPF program, without the kernel. Signal-safe. */
#ifndef XAGENT_AGENT_SECCOMP_FILTER_H
#define XAGENT_AGENT_SECCOMP_FILTER_H

#include <linux/filter.h>
#include <stdbool.h>

/* Whether it lets the system call through, whatever the arguments. An empty one allows nothing. */
bool seccomp_filter_allows(const struct sock_fprog *program, long number);

#endif
