#include "agent/host/host_signal.h"

#include "agent/base/installed.h"
#include "agent/host/held_signal.h"
#include "agent/host/host_action.h"
#include "agent/host/host_mask.h"
#include "agent/host/own_signal.h"
#include "agent/host/signal_stack.h"
#include "agent/host/wait.h"
#include "agent/runtimes/runtime.h"

static bool accepts(const struct host_thread *thread) {
    return !thread->mask.last_blocked || thread->wait.is_listening || thread->wait.unblocks_signal;
}

void host_signal_kill_thread(struct host_thread *thread) {
    if (!host_action_has_handler() && !thread->mask.last_blocked && !thread->wait.is_listening)
        return;
    siginfo_t info = {.si_signo = AGENT_SIGNAL, .si_code = SI_TKILL};
    info.si_pid = (pid_t)agent_pid();
    info.si_uid = (uid_t)SYS(SYS_getuid);
    held_signal_keep(thread, &info);
    if (!accepts(thread) && thread != host_thread_self)
        return;
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    held_signal_redeliver(thread);
    sys_change_mask(SIG_SETMASK, mask);
}

static struct arch_jump enter_handler(struct host_thread *thread, ucontext_t *context,
                                      uintptr_t frame) {
    struct kernel_action action;
    host_action_exchange(NULL, &action);
    if (action.handler == (void *)SIG_DFL || action.handler == (void *)SIG_IGN)
        return (struct arch_jump){0};
    if ((action.flags & SA_RESETHAND) != 0)
        host_action_exchange(&(struct kernel_action){.handler = (void *)SIG_DFL}, NULL);
    /* With a clock that interrupts calls, the real action has SA_RESTART whatever the host's has.
     */
    if ((action.flags & SA_RESTART) == 0 && thread != NULL && thread->wait.is_under_way &&
        sys_position_of(context) == ARCH_IN_RESTARTED_CALL)
        arch_interrupt_call(context);
    if (thread != NULL)
        thread->wait.was_interrupted_in_vain = false;
    return signal_stack_enter_handler(&action, AGENT_SIGNAL, context, frame);
}

static void offer_to_other_threads(const struct host_thread *self) {
    FOR_EACH_HOST_THREAD(thread) {
        if (thread != self && !thread->is_adopted && accepts(thread)) {
            held_signal_redeliver(thread);
            return;
        }
    }
}

static void hold_while_blocked(struct host_thread *thread, const siginfo_t *info,
                               ucontext_t *context) {
    held_signal_keep(info->si_code == SI_TKILL ? thread : NULL, info);
    /* Really block it where something will soon lift that: the end of a wrapped wait, or the return
     * from the handler whose mask this is. */
    signal_mask real = host_mask_from_set(&context->uc_sigmask);
    if (thread->wait.is_listening || (real != thread->mask.last_set && host_mask_is_full(real))) {
        host_mask_to_set(real | AGENT_SIGNAL_BIT, &context->uc_sigmask);
        own_signal_send(thread, CAUSE_REDELIVERY);
    }
    if (info->si_code != SI_TKILL)
        offer_to_other_threads(thread);
}

struct arch_jump host_signal_deliver(struct host_thread *thread, siginfo_t *info,
                                     ucontext_t *context, uintptr_t frame, bool is_hosts) {
    if (thread != NULL && thread->wait.unblocks_signal)
        thread->wait.was_interrupted_in_vain = sys_position_of(context) == ARCH_IN_INTERRUPTED_CALL;
    /* Such a runtime's own signal may have merged with this one. */
    is_hosts |= runtime_active()->manages_signals;
    if (!is_hosts && !held_signal_exists(thread))
        return (struct arch_jump){0};
    if (is_hosts && !runtime_active()->manages_signals)
        wait_expect_host_signals();

    signal_mask real = host_mask_from_set(&context->uc_sigmask);
    bool is_blocked = thread != NULL && !thread->wait.unblocks_signal &&
                      !runtime_active()->manages_signals &&
                      (host_mask_as_seen(&thread->mask, real) & AGENT_SIGNAL_BIT) != 0;
    if (is_blocked) {
        if (is_hosts)
            hold_while_blocked(thread, info, context);
    } else if (is_hosts || held_signal_take(thread, info)) {
        if (thread != NULL && held_signal_exists(thread))
            own_signal_send(thread, CAUSE_REDELIVERY);
        return enter_handler(thread, context, frame);
    }
    return (struct arch_jump){0};
}
