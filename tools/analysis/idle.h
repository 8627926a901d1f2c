/* Finds the threads that only wait for work, as those of a pool do. In doubt a thread is not idle,
 * as a wait that is wrongly shown does less harm than one that is wrongly hidden.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_IDLE_H
#define XAGENT_TOOLS_ANALYSIS_IDLE_H

#include "tools/profile/own_code.h"

struct idle {
    uint8_t *signs; /* by stack: what the names in it say of a wait there */
    bool *threads;
    size_t thread_count;
};

/* The profile is one of wall or wait. */
void idle_find(struct idle *idle, const struct own_code *own);
void idle_free(struct idle *idle);

/* Whether a blocked sample is an idle thread's wait for work. Its other waits are not. */
bool idle_has(const struct idle *idle, const struct profile_sample *sample);

#endif
