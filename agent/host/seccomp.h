/* Keeps the agent from making a system call that a seccomp filter would kill the host for.
 *
 * A filter that the process inherited cannot be read, so the agent first tries its less common
 * calls in a child (shared/probe.h). A filter that the host installs later is read before it takes
 * effect, and the agent then makes no call that it might deny.
 *
 * A filter that the kernel refuses for its flags, its instructions or a lack of privilege must
 * change nothing. To learn of that in time, the agent first makes the host's call with a filter
 * that cannot be read. It cannot foresee a refusal for lack of memory, for a second listener, or
 * because SECCOMP_FILTER_FLAG_TSYNC meets a thread with another filter. It then acts as if the
 * filter were there.
 *
 * All but seccomp_init is signal-safe. */
#ifndef XAGENT_AGENT_HOST_SECCOMP_H
#define XAGENT_AGENT_HOST_SECCOMP_H

#include <linux/filter.h>

#include "agent/shared/probe.h"

/* For the filters that the process was started under. */
void seccomp_init(const struct seccomp_probe *probe);

/* Whether the kernel would grant the calling thread's request, given a sound filter. `number` is
 * that of prctl or seccomp, and the arguments are the host's first two. */
bool seccomp_may_install_filter(long number, long operation, long flags);
bool seccomp_may_enter_strict_mode(void);

/* Reads a filter that the host is about to install; NULL stands for strict mode. False if the
 * kernel will refuse it. The next three take the copy. */
bool seccomp_read_filter(const struct sock_fprog *hosts, struct sock_fprog *copy);

bool seccomp_allows(const struct sock_fprog *program, long number);

/* Whether it lets through all the calls that the agent cannot do without. */
bool seccomp_allows_sampling(const struct sock_fprog *program);

/* From now on, the agent makes no call that this filter might deny. */
void seccomp_obey(const struct sock_fprog *program);

/* Whether the agent could start in a program that inherits the filters so far. */
bool seccomp_allows_start_up(void);

/* Gives up perf if the calling thread has a filter that the wrappers did not see. */
void seccomp_notice_raw_filter(void);

/* Whether the calling thread has such a filter. */
bool seccomp_has_raw_filter(void);

#endif
