#include "agent/host/wait.h"

#include "agent/agent.h"
#include "agent/control.h"
#include "agent/host/host_action.h"
#include "agent/sources/hrtimer.h"
#include "agent/thread.h"

atomic_bool wait_is_guarded;

void wait_init(void) {
    wait_is_guarded = clock_interrupts_calls();
}

void wait_expect_host_signals(void) {
    wait_is_guarded = true;
}

static void mark_under_way(struct thread *thread, const struct wait *wait) {
    struct wait_state *state = &thread->wait;
    if (clock_of_process()->kind != FORMAT_CLOCK_HRTIMER)
        return;
    state->is_under_way = false;
    state->registers = wait->registers;
    state->start_ns = sys_monotonic_ns();
    state->cpu_ns = sys_thread_cpu_ns(thread->identity.tid);
    state->is_under_way = true;
}

void wait_begin(struct wait *wait, enum wait_kind kind) {
    struct thread *thread = thread_self;
    wait->thread = thread != NULL && !thread->is_in_agent ? thread : NULL;
    if (wait->thread == NULL)
        return;
    hrtimer_catch_up(thread);
    /* Blocking the signal would keep the host's own out too, so the timer is stopped instead. */
    bool is_open = kind == WAIT_PLAIN && host_action_has_handler() && !thread->mask.last_blocked;
    wait->is_suspended = is_open || kind != WAIT_PLAIN;
    if (wait->is_suspended)
        hrtimer_suspend(thread);

    if (kind == WAIT_WATCHES)
        host_signal_await_nudges(thread);
    bool listens = kind == WAIT_WATCHES || kind == WAIT_LISTENS;
    /* Blocked even a moment before the call, a sample's signal would make a signalfd readable. */
    bool blocks = !is_open && kind != WAIT_WATCHES;
    wait->mask = sys_change_mask(SIG_BLOCK, blocks ? AGENT_SIGNAL_BIT : 0);
    /* An earlier wait that is not further out on the stack was left by longjmp, still blocking. */
    if (thread->wait.is_under_way &&
        thread->wait.registers.stack_pointer <= wait->registers.stack_pointer)
        wait->mask &= ~AGENT_SIGNAL_BIT;
    thread->wait.is_listening = listens;
    thread->wait.unblocks_signal = kind == WAIT_UNBLOCKS;
    thread->wait.was_interrupted_in_vain = false;
    if (kind != WAIT_PLAIN && host_signal_is_pending(thread)) {
        sys_change_mask(SIG_BLOCK, AGENT_SIGNAL_BIT);
        host_signal_send(thread, SOURCE_NUDGE);
    }
    mark_under_way(thread, wait);
}

void wait_end(struct wait *wait) {
    struct thread *thread = wait->thread;
    if (thread == NULL)
        return;
    struct wait_state *state = &thread->wait;
    bool was_under_way = atomic_exchange(&state->is_under_way, false);
    struct patience patience = {0};
    while (was_under_way && thread->lock.is_held && patience_wait(&patience))
        continue;
    state->is_listening = false;
    state->unblocks_signal = false;
    state->is_ending = true;
    if (wait->is_suspended)
        hrtimer_resume(thread);
    if ((wait->mask & AGENT_SIGNAL_BIT) == 0)
        sys_change_mask(SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    state->is_ending = false;
    if (was_under_way)
        control_poll_from_wrapper();
}
