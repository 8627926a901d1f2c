/* Why the calling thread was off the CPU, from the kernel's count of its context switches: one that
 * blocks gives up the CPU voluntarily. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_SWITCHES_H
#define XAGENT_AGENT_SOURCES_SWITCHES_H

#include "agent/base/sys.h"

struct switches {
    long voluntary;
    long involuntary;
};

/* Those since `last`, which is brought up to date. The agent's own count as involuntary. If the
 * kernel will not tell, there is always a voluntary one. */
struct switches switches_since(struct switches *last);

/* Tells whether a call blocked. The count is read only if the thread's clocks have moved apart. */
struct call_watch {
    struct switches last;
    int64_t lag_ns; /* of the CPU clock behind the monotonic one, when `last` was read */
};

/* Two clocks are not read at one instant, so less time than this off the CPU cannot be seen. */
enum { SWITCHES_SHORTEST_NS = 500 };

/* The voluntary switches since the last time. */
long call_watch_look(struct call_watch *watch, int64_t now_ns, int64_t cpu_ns);

#endif
