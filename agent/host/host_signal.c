/* The signal is never really blocked, so the handler also gets those that the host meant to block.
 * It holds them, one for each thread and one for the process, and hands one over whenever any
 * SIGURG arrives where the host accepts it: in a thread that has it unblocked, in sigwait, or in a
 * read from a signalfd. To make that happen, it sends a nudge. Since any SIGURG will do, it does
 * no harm if a nudge merges with a sample's signal. */
#include "agent/host/host_signal.h"

#include "agent/agent.h"
#include "agent/host/host_action.h"
#include "agent/host/signal_stack.h"
#include "agent/thread.h"

static struct pending_signal for_process;

static void hold(struct pending_signal *pending, const siginfo_t *info) {
    enum pending_state empty = PENDING_EMPTY;
    if (!atomic_compare_exchange_strong(&pending->state, &empty, PENDING_BUSY))
        return;
    pending->info = *info;
    pending->state = PENDING_FULL;
}

/* The slot is emptied after the copy, so a signal that arrives meanwhile merges with this one. */
static bool take(struct pending_signal *pending, siginfo_t *info) {
    enum pending_state full = PENDING_FULL;
    if (pending->state != PENDING_FULL ||
        !atomic_compare_exchange_strong(&pending->state, &full, PENDING_BUSY))
        return false;
    *info = pending->info;
    pending->state = PENDING_EMPTY;
    return true;
}

bool host_signal_is_pending(const struct thread *thread) {
    return for_process.state == PENDING_FULL ||
           (thread != NULL && thread->pending.state == PENDING_FULL);
}

bool host_signal_take_pending(struct thread *thread, siginfo_t *info) {
    return (thread != NULL && take(&thread->pending, info)) || take(&for_process, info);
}

void host_signal_discard_pending(void) {
    for_process.state = PENDING_EMPTY;
    FOR_EACH_THREAD(thread) {
        take(&thread->pending, &(siginfo_t){0});
    }
}

void host_signal_send(const struct thread *thread, enum signal_source source) {
    siginfo_t info = {.si_signo = AGENT_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = clock_cookie(source);
    SYS(SYS_rt_tgsigqueueinfo, agent.process.pid, thread->identity.tid, AGENT_SIGNAL, &info);
}

static bool accepts(const struct thread *thread) {
    return !thread->mask.last_blocked || thread->wait.is_listening || thread->wait.unblocks_signal;
}

/* The caller has all signals blocked, so that the receiver never waits for code of the host. */
static void nudge_if_pending(struct thread *thread) {
    thread->nudges_under_way++;
    if (host_signal_is_pending(thread))
        host_signal_send(thread, SOURCE_NUDGE);
    thread->nudges_under_way--;
}

void host_signal_await_nudges(const struct thread *thread) {
    struct patience patience = {0};
    while (thread->nudges_under_way > 0 && patience_wait(&patience))
        continue;
}

void host_signal_kill_thread(struct thread *thread) {
    if (!host_action_has_handler() && !thread->mask.last_blocked && !thread->wait.is_listening)
        return;
    siginfo_t info = {.si_signo = AGENT_SIGNAL, .si_code = SI_TKILL};
    info.si_pid = (pid_t)agent.process.pid;
    info.si_uid = (uid_t)SYS(SYS_getuid);
    hold(&thread->pending, &info);
    if (!accepts(thread) && thread != thread_self)
        return;
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    nudge_if_pending(thread);
    sys_change_mask(SIG_SETMASK, mask);
}

static struct arch_jump enter_handler(struct thread *thread, ucontext_t *context, uintptr_t frame) {
    struct kernel_action action;
    host_action_exchange(NULL, &action);
    if (action.handler == (void *)SIG_DFL || action.handler == (void *)SIG_IGN)
        return (struct arch_jump){0};
    if ((action.flags & SA_RESETHAND) != 0)
        host_action_exchange(&(struct kernel_action){.handler = (void *)SIG_DFL}, NULL);
    /* With a clock that interrupts calls, the real action has SA_RESTART whatever the host's has.
     */
    if ((action.flags & SA_RESTART) == 0 && thread != NULL && thread->wait.is_under_way &&
        arch_position_of(context) == ARCH_IN_RESTARTED_CALL)
        arch_interrupt_call(context);
    if (thread != NULL)
        thread->wait.was_interrupted_in_vain = false;
    return signal_stack_enter_handler(&action, AGENT_SIGNAL, context, frame);
}

static void offer_to_other_threads(const struct thread *self) {
    FOR_EACH_THREAD(thread) {
        if (thread != self && accepts(thread)) {
            nudge_if_pending(thread);
            return;
        }
    }
}

static void hold_while_blocked(struct thread *thread, const siginfo_t *info, ucontext_t *context) {
    hold(info->si_code == SI_TKILL ? &thread->pending : &for_process, info);
    /* Really block it where something will soon lift that: the end of a wrapped wait, or the return
     * from the handler whose mask this is. */
    signal_mask real = host_mask_from_set(&context->uc_sigmask);
    if (thread->wait.is_listening || (real != thread->mask.last_set && host_mask_is_full(real))) {
        host_mask_to_set(real | AGENT_SIGNAL_BIT, &context->uc_sigmask);
        host_signal_send(thread, SOURCE_NUDGE);
    }
    if (info->si_code != SI_TKILL)
        offer_to_other_threads(thread);
}

struct arch_jump host_signal_deliver(struct thread *thread, siginfo_t *info, ucontext_t *context,
                                     uintptr_t frame, bool is_hosts) {
    if (thread != NULL && thread->wait.unblocks_signal)
        thread->wait.was_interrupted_in_vain =
            arch_position_of(context) == ARCH_IN_INTERRUPTED_CALL;
    /* Go sends its signal by a raw call, where it can merge with ours. It would wait for that one
     * for ever, but does not mind spurious ones. */
    is_hosts |= host_action_is_go();
    if (!is_hosts && !host_signal_is_pending(thread))
        return (struct arch_jump){0};
    if (is_hosts && !host_action_is_go())
        wait_expect_host_signals();

    signal_mask real = host_mask_from_set(&context->uc_sigmask);
    bool is_blocked = thread != NULL && !thread->wait.unblocks_signal && !host_action_is_go() &&
                      (host_mask_as_seen(&thread->mask, real) & AGENT_SIGNAL_BIT) != 0;
    if (is_blocked) {
        if (is_hosts)
            hold_while_blocked(thread, info, context);
    } else if (is_hosts || host_signal_take_pending(thread, info)) {
        if (thread != NULL && host_signal_is_pending(thread))
            host_signal_send(thread, SOURCE_NUDGE);
        return enter_handler(thread, context, frame);
    }
    return (struct arch_jump){0};
}

void host_signal_before_exec(struct thread *thread) {
    signal_mask wanted = AGENT_SIGNAL_BIT;
    siginfo_t info;
    for (int i = 0; i <= SOURCE_HRTIMER; i++) {
        if (SYS(SYS_rt_sigtimedwait, &wanted, &info, &(struct timespec){0}, sizeof wanted) < 0)
            break;
        if (clock_source_of(thread, &info) == SOURCE_HOST)
            hold(&for_process, &info);
    }
    if (host_signal_take_pending(thread, &info))
        SYS(SYS_rt_tgsigqueueinfo, agent.process.pid, thread->identity.tid, AGENT_SIGNAL, &info);
}
