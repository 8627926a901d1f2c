/* The state that the wiring shares: the files of this folder, and no others. Signal-safe. */
#ifndef XAGENT_AGENT_AGENT_H
#define XAGENT_AGENT_AGENT_H

#include <stdatomic.h>

#include "agent/shared/session.h"

enum agent_phase {
    AGENT_OFF, /* not started, or stopped for good */
    AGENT_PAUSED,
    AGENT_SAMPLING,
};

struct agent {
    _Atomic enum agent_phase phase;
    atomic_bool is_ending; /* all is written, for an exit or exec that is under way */
    struct settings settings;
    struct session session;
};

extern struct agent agent __attribute__((visibility("hidden")));

static inline bool agent_is_sampling(void) {
    return agent.phase == AGENT_SAMPLING && !agent.is_ending;
}

#endif
