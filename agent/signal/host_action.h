/* The host's signal actions. The real action for the agent's signal is always the agent's; the
 * host's is kept here. All but host_action_install is signal-safe. */
#ifndef XAGENT_AGENT_SIGNAL_HOST_ACTION_H
#define XAGENT_AGENT_SIGNAL_HOST_ACTION_H

#include "agent/base/sys.h"

/* As the kernel has it. */
struct kernel_action {
    void *handler;
    unsigned long flags;
    void *restorer;
    signal_mask mask;
};

enum { HOST_ACTION_LAST_SIGNAL = 64 };

bool host_action_install(void);
void host_action_after_fork(void);
bool host_action_is_still_ours(void);

/* Either may be NULL. */
void host_action_exchange(const struct kernel_action *action, struct kernel_action *old);

bool host_action_has_handler(void);
bool host_action_is_go(void);

/* An ignored signal stays ignored across exec. The second call is for an exec that failed. */
void host_action_before_exec(void);
void host_action_after_exec(void);

/* For any other signal: the sa_mask to really use, and the one to show for a real one.
 * host_action_set_wish says whether the host's own sa_mask held the agent's signal. */
signal_mask host_action_real_mask(const struct kernel_action *action);
signal_mask host_action_seen_mask(int number, signal_mask real);
void host_action_set_wish(int number, signal_mask mask, signal_mask real);

/* From now on, the agent's signal is blocked in every handler that runs on a signal stack. */
void host_action_expect_small_stacks(void);

#endif
