#include "agent/host/wait.h"

#include "agent/base/agent_stack.h"
#include "agent/host/held_signal.h"
#include "agent/host/host_action.h"
#include "agent/host/own_signal.h"

atomic_bool wait_is_watched;

static atomic_bool is_guarded;

void wait_init(bool guards, bool watches) {
    is_guarded = guards;
    wait_is_watched = guards || watches;
}

void wait_expect_host_signals(void) {
    wait_init(true, true);
}

bool wait_prepare(struct wait *wait, enum wait_kind kind) {
    wait->thread =
        agent_stack.is_in_use || (kind == WAIT_PLAIN && !is_guarded) ? NULL : host_thread_self;
    if (wait->thread == NULL)
        return false;
    wait->kind = kind;
    /* Blocking the signal would keep the host's own out too. */
    wait->stops_timers =
        kind != WAIT_PLAIN || (host_action_has_handler() && !wait->thread->mask.last_blocked);
    return true;
}

/* Blocked even a moment before the call, a sample's signal would make a signalfd readable. */
static bool blocks_signal(const struct wait *wait) {
    return wait->kind == WAIT_PLAIN ? !wait->stops_timers : wait->kind != WAIT_WATCHES;
}

void wait_enter(struct wait *wait) {
    struct host_thread *thread = wait->thread;
    struct wait_state *state = &thread->wait;
    if (wait->kind == WAIT_WATCHES)
        held_signal_await_redelivery(thread);
    wait->mask = sys_change_mask(SIG_BLOCK, blocks_signal(wait) ? AGENT_SIGNAL_BIT : 0);
    /* An earlier wait that is not further out on the stack was left by an exception, still
     * blocking. */
    if (state->is_under_way && state->registers.stack_pointer <= wait->registers.stack_pointer)
        wait->mask &= ~AGENT_SIGNAL_BIT;
    state->is_listening = wait->kind == WAIT_WATCHES || wait->kind == WAIT_LISTENS;
    state->unblocks_signal = wait->kind == WAIT_UNBLOCKS;
    state->was_interrupted_in_vain = false;
    if (wait->kind != WAIT_PLAIN && held_signal_exists(thread)) {
        sys_change_mask(SIG_BLOCK, AGENT_SIGNAL_BIT);
        own_signal_send(thread, CAUSE_REDELIVERY);
    }
    state->is_under_way = false;
    state->has_blocked_signal = blocks_signal(wait) && (wait->mask & AGENT_SIGNAL_BIT) == 0;
    state->registers = wait->registers;
    state->is_under_way = true;
}

bool wait_leave(struct wait *wait) {
    struct wait_state *state = &wait->thread->wait;
    state->is_listening = false;
    state->unblocks_signal = false;
    state->is_ending = true;
    return atomic_exchange(&state->is_under_way, false);
}

void wait_finish(struct wait *wait) {
    if ((wait->mask & AGENT_SIGNAL_BIT) == 0)
        sys_change_mask(SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    wait->thread->wait.is_ending = false;
}
