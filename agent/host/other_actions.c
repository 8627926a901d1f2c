#include "agent/host/other_actions.h"

#include "agent/base/installed.h"
#include "agent/base/next.h"
#include "agent/host/host_mask.h"
#include "agent/host/signal_stack.h"
#include "agent/runtimes/runtime.h"

/* A handler stays listed until the next one with SA_ONSTACK, as its signal may be on its way. */
static struct action_edit edits[OTHER_ACTIONS_LAST_SIGNAL + 1];

void other_actions_entry(int number);
ARCH_SIGNAL_ENTRY(other_actions_entry, other_actions_enter);
__attribute__((used)) arch_signal_function other_actions_enter;

struct arch_jump other_actions_enter(int number, siginfo_t *info, ucontext_t *context,
                                     uintptr_t frame) {
    (void)info;
    /* A host that has read the action by a raw call may chain to it as to a function. */
    struct kernel_action action = edits[number].entered;
    if ((uintptr_t)context - frame != ARCH_CONTEXT_IN_FRAME)
        return (struct arch_jump){action.handler, 0};
    return signal_stack_enter_handler(&action, number, context, frame);
}

struct action_edit other_actions_edit(int number, struct sigaction *action) {
    struct action_edit before = edits[number];
    if (action == NULL)
        return before;
    /* Some runtimes have seen the real signal stack, and expect to run on it, undisturbed. */
    bool is_left_alone = action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN ||
                         action->sa_handler == other_actions_entry ||
                         runtime_at((uintptr_t)action->sa_handler)->manages_signals;
    signal_mask mask = host_mask_from_set(&action->sa_mask);
    edits[number].opens_mask = !is_left_alone && agent_is_installed() && host_mask_is_full(mask) &&
                               (mask & AGENT_SIGNAL_BIT) != 0;
    if (edits[number].opens_mask)
        host_mask_to_set(mask & ~AGENT_SIGNAL_BIT, &action->sa_mask);
    if (!is_left_alone && (action->sa_flags & SA_ONSTACK) != 0) {
        edits[number].entered = (struct kernel_action){
            .handler = action->sa_handler,
            .flags = (unsigned)action->sa_flags,
            .mask = host_mask_from_set(&action->sa_mask),
        };
        host_mask_to_set(~(signal_mask)0, &action->sa_mask);
        action->sa_handler = other_actions_entry;
    }
    return before;
}

void other_actions_undo(struct action_edit edit, struct sigaction *action) {
    if (action->sa_handler == other_actions_entry) {
        action->sa_handler = edit.entered.handler;
        host_mask_to_set(edit.entered.mask & ~SIGNAL_BIT(SIGKILL) & ~SIGNAL_BIT(SIGSTOP),
                         &action->sa_mask);
    }
    signal_mask mask = host_mask_from_set(&action->sa_mask);
    if (edit.opens_mask && host_mask_is_full(mask))
        host_mask_to_set(mask | AGENT_SIGNAL_BIT, &action->sa_mask);
}

void other_actions_give_back(void) {
    for (int number = 1; number <= OTHER_ACTIONS_LAST_SIGNAL; number++) {
        struct kernel_action real = {0};
        SYS(SYS_rt_sigaction, number, NULL, &real, sizeof real.mask);
        if (real.handler != other_actions_entry)
            continue;
        real.handler = edits[number].entered.handler;
        real.mask = edits[number].entered.mask;
        SYS(SYS_rt_sigaction, number, &real, NULL, sizeof real.mask);
    }
}
