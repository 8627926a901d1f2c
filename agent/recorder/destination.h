/* Finds or creates the file that a new process image writes to.
 * The caller has all signals blocked, or is starting the agent. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_DESTINATION_H
#define XAGENT_AGENT_RECORDER_DESTINATION_H

#include <stdbool.h>

enum destination_origin {
    DESTINATION_NEW_SESSION,
    DESTINATION_INHERITED, /* by exec */
    DESTINATION_FORKED,
};

/* Returns 0 or -errno. */
int destination_open(enum destination_origin origin);

/* Whether that made the file, which is then still empty. */
bool destination_is_new(void);

#endif
