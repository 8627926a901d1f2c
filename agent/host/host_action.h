/* The host's action for the agent's signal. The real action is always the agent's; the
 * host's is kept here. All but host_action_install is signal-safe. */
#ifndef XAGENT_AGENT_HOST_HOST_ACTION_H
#define XAGENT_AGENT_HOST_HOST_ACTION_H

#include "agent/base/sys.h"

/* As the kernel has it. */
struct kernel_action {
    void *handler;
    unsigned long flags;
    void *restorer;
    signal_mask mask;
};

/* `interrupts_calls` says that the agent's signals can arrive in a system call. */
bool host_action_install(void (*handler)(int, siginfo_t *, void *), bool interrupts_calls);
void host_action_after_fork(void);

/* Makes the host's action the real one for good, once no clock is running. */
void host_action_give_back(void);
bool host_action_is_still_ours(void);

/* Either may be NULL. */
void host_action_exchange(const struct kernel_action *action, struct kernel_action *old);

bool host_action_has_handler(void);

/* An ignored signal stays ignored across exec. The second call is for an exec that failed. */
void host_action_before_exec(void);
void host_action_after_exec(void);

#endif
