/* The changes that the agent makes to the host's actions for all other signals. A handler that
 * blocks everything is still sampled, and one with SA_ONSTACK is entered through the agent, which
 * moves it off the agent's stack. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_OTHER_ACTIONS_H
#define XAGENT_AGENT_HOST_OTHER_ACTIONS_H

#include <signal.h>
#include <stdbool.h>

#include "agent/host/host_action.h"

enum { OTHER_ACTIONS_LAST_SIGNAL = 64 };

/* What the agent has changed in one signal's action. */
struct action_edit {
    struct kernel_action entered; /* the last one with SA_ONSTACK */
    bool opens_mask;
};

/* Turns the host's action into the real one; NULL keeps it. Returns the edit of the one before. */
struct action_edit other_actions_edit(int number, struct sigaction *action);

/* Gives the host its own handlers back. */
void other_actions_give_back(void);

/* Turns a real action back into the host's. */
void other_actions_undo(struct action_edit edit, struct sigaction *action);

#endif
