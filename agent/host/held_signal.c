#include "agent/host/held_signal.h"

#include "agent/base/installed.h"
#include "agent/base/lock.h"
#include "agent/host/own_signal.h"

/* Each timer queues a signal of its own. */
enum { MAX_QUEUED = CAUSE_COUNT * SETTINGS_MAX_EVENTS };

static struct held_signal for_process;

static void hold(struct held_signal *held, const siginfo_t *info) {
    enum held_state empty = HELD_EMPTY;
    if (!atomic_compare_exchange_strong(&held->state, &empty, HELD_BUSY))
        return;
    held->info = *info;
    held->state = HELD_FULL;
}

/* The slot is emptied after the copy, so a signal that arrives meanwhile merges with this one. */
static bool take(struct held_signal *held, siginfo_t *info) {
    enum held_state full = HELD_FULL;
    if (held->state != HELD_FULL || !atomic_compare_exchange_strong(&held->state, &full, HELD_BUSY))
        return false;
    *info = held->info;
    held->state = HELD_EMPTY;
    return true;
}

void held_signal_keep(struct host_thread *thread, const siginfo_t *info) {
    hold(thread != NULL ? &thread->held : &for_process, info);
}

bool held_signal_exists(const struct host_thread *thread) {
    return for_process.state == HELD_FULL || (thread != NULL && thread->held.state == HELD_FULL);
}

bool held_signal_take(struct host_thread *thread, siginfo_t *info) {
    return (thread != NULL && take(&thread->held, info)) || take(&for_process, info);
}

void held_signal_discard_all(void) {
    for_process.state = HELD_EMPTY;
    FOR_EACH_HOST_THREAD(thread) {
        take(&thread->held, &(siginfo_t){0});
    }
}

void held_signal_redeliver(struct host_thread *thread) {
    thread->redeliveries_under_way++;
    if (held_signal_exists(thread))
        own_signal_send(thread, CAUSE_REDELIVERY);
    thread->redeliveries_under_way--;
}

void held_signal_await_redelivery(const struct host_thread *thread) {
    struct deadline deadline = {0};
    while (thread->redeliveries_under_way > 0 && deadline_nap(&deadline))
        continue;
}

void held_signal_before_exec(struct host_thread *thread) {
    signal_mask wanted = AGENT_SIGNAL_BIT;
    siginfo_t info;
    for (int i = 0; i < MAX_QUEUED; i++) {
        if (SYS(SYS_rt_sigtimedwait, &wanted, &info, &(struct timespec){0}, sizeof wanted) < 0)
            break;
        if (!own_signal_is(thread, &info))
            hold(&for_process, &info);
    }
    if (held_signal_take(thread, &info))
        SYS(SYS_rt_tgsigqueueinfo, agent_pid(), thread->tid, AGENT_SIGNAL, &info);
}
