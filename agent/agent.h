/* The state of the agent in this process. All but agent_start is signal-safe. */
#ifndef XAGENT_AGENT_AGENT_H
#define XAGENT_AGENT_AGENT_H

#include <stdatomic.h>

#include "agent/shared/session.h"
#include "writer/writer.h"

/* By default it is ignored, so a stray one harms nobody, and it does not queue. */
#define AGENT_SIGNAL SIGURG
#define AGENT_SIGNAL_BIT SIGNAL_BIT(AGENT_SIGNAL)

enum agent_phase {
    AGENT_OFF, /* not started, or stopped for good */
    AGENT_PAUSED,
    AGENT_SAMPLING,
};

struct agent {
    _Atomic enum agent_phase phase;
    atomic_bool is_ending; /* all is written, for an exit or exec that is under way */
    bool is_installed;     /* the signal handler is the agent's, and the wrappers are at work */
    struct writer_process process;
    struct settings settings;
    struct session session;
};

extern struct agent agent;

/* Runs once. The constructor calls it, and so does a thread that is started earlier. */
void agent_start(void);

/* False in a child that shares or copied this memory unseen: one of vfork or of a raw clone.
 * Wrappers change nothing there. */
bool agent_is_at_home(void);

#endif
