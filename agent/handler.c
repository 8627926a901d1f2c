#include "agent/handler.h"

#include "agent/adoption.h"
#include "agent/base/spare_tls.h"
#include "agent/control.h"
#include "agent/events.h"
#include "agent/flush.h"
#include "agent/host/host_signal.h"
#include "agent/recorder/budget.h"
#include "agent/samplers.h"
#include "agent/strangers.h"

enum { MAX_DRAINS_A_SIGNAL = 64 };

static void take_samples(struct thread *thread, const struct interrupt *interrupt) {
    FOR_EACH_EVENT(event) {
        struct sampler *sampler = thread->samplers[event->id];
        for (int i = 0; event->source->on_signal(sampler, interrupt) && i < MAX_DRAINS_A_SIGNAL;
             i++)
            flush_running_thread(thread, interrupt->now_ns);
    }
}

/* Returns the time that it took. */
static int64_t flush_if_due(struct thread *thread, int64_t now_ns) {
    if (!flush_is_due(thread, now_ns))
        return 0;
    int64_t start_ns = sys_thread_cpu_ns(thread->host.tid);
    flush_running_thread(thread, now_ns);
    return sys_thread_cpu_ns(thread->host.tid) - start_ns;
}

/* A software event with a fixed period comes only as the program gets on, so it cannot stall it. */
static bool follows_a_rate(const struct interrupt *interrupt) {
    const struct event_settings *settings = &events.by_id[interrupt->origin.event].settings;
    return interrupt->origin.cause != CAUSE_PERF || !settings_counts_exactly(settings);
}

static void serve(void *argument) {
    struct interrupt *interrupt = argument;
    struct thread *thread = thread_self();
    struct track *track = &thread->track;
    interrupt->now_ns = sys_monotonic_ns();
    if (agent_is_sampling() && lock_try(&track->lock)) {
        int64_t start_ns = budget_start_timing(track, interrupt->now_ns);
        take_samples(thread, interrupt);
        int64_t cost_ns = budget_stop_timing(track, start_ns);
        if (thread->host.is_adopted)
            track->last_cpu_ns = track_cpu_ns(track);
        budget_charge(track, interrupt->now_ns, cost_ns, flush_if_due(thread, interrupt->now_ns));
        if (!follows_a_rate(interrupt))
            budget_watch_counting(track, interrupt->now_ns);
        else if (!thread->host.wait.is_under_way &&
                 budget_charge_delivery(track, interrupt->now_ns, cost_ns))
            samplers_follow_phase(thread);
        lock_release(&track->lock);
    } else if (agent.phase == AGENT_PAUSED) {
        flush_journal(false);
    }
    control_poll(interrupt->now_ns);
    strangers_look_if_due(interrupt->now_ns);
    control_give_way();
}

static bool is_for_sampling(const struct interrupt *interrupt) {
    return interrupt->origin.cause != CAUSE_HOST && interrupt->origin.cause != CAUSE_REDELIVERY;
}

static __attribute__((noinline)) struct arch_jump handle(siginfo_t *info, ucontext_t *context,
                                                         uintptr_t frame) {
    struct host_thread *host = host_thread_self;
    struct interrupt interrupt = {.context = context, .origin = own_signal_origin(host, info)};
    enum signal_cause cause = interrupt.origin.cause;
    if (host != NULL && is_for_sampling(&interrupt)) {
        agent_stack_call_blocked(serve, &interrupt);
    } else if (host == NULL && cause == CAUSE_POLL && strangers_accept_invitation()) {
        adoption_begin_at_signal(context);
        return (struct arch_jump){0};
    }
    return host_signal_deliver(host, info, context, frame, cause == CAUSE_HOST);
}

ARCH_SIGNAL_ENTRY(handler_on_signal, handler_handle);
__attribute__((used)) arch_signal_function handler_handle;

/* This may run on a small stack, if the host has set one by a raw call, so it leaves at once. */
ARCH_ALIGNS_STACK WITHOUT_TLS struct arch_jump
handler_handle(int number, siginfo_t *info, ucontext_t *context, uintptr_t frame) {
    (void)number;
    struct thread *clone = adoption_find_clone();
    if (clone == NULL)
        return handle(info, context, frame);
    struct interrupt interrupt = {.context = context,
                                  .origin = own_signal_origin(&clone->host, info)};
    if (is_for_sampling(&interrupt))
        adoption_call_in_clone(clone, serve, &interrupt);
    return interrupt.origin.cause == CAUSE_HOST ? handle(info, context, frame)
                                                : (struct arch_jump){0};
}
