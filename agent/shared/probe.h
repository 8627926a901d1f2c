/* Finds out what this process may do, without being killed for asking.
 * Leaves no child, signal, core file or descriptor behind. Not signal-safe. */
#ifndef XAGENT_AGENT_SHARED_PROBE_H
#define XAGENT_AGENT_SHARED_PROBE_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/shared/call_numbers.h"

enum { PROBE_MAX_FATAL_CALLS = 8, PROBE_UNKNOWN_LEVEL = -100 };

struct seccomp_probe {
    bool has_filter;
    size_t fatal_count;
    long fatal_calls[PROBE_MAX_FATAL_CALLS]; /* system calls that kill, or could not be tried */
};

/* Under a seccomp filter, tries the agent's less common system calls in a child, or
 * without `may_fork` takes them to be fatal. */
void probe_seccomp(struct seccomp_probe *probe, bool may_fork);
bool probe_call_is_fatal(const struct seccomp_probe *probe, long number);

/* Reads the first line of a small file, such as one in /proc. */
bool probe_read_line(const char *path, char *line, size_t size);

/* kernel.perf_event_paranoid, or PROBE_UNKNOWN_LEVEL. */
int probe_paranoid_level(void);

/* The rate of the kernel's tick, which CPU timers follow. */
unsigned probe_tick_hz(void);

#endif
