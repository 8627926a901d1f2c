#include "agent/blocking_call.h"

#include "agent/agent.h"
#include "agent/base/agent_stack.h"
#include "agent/base/installed.h"
#include "agent/control.h"
#include "agent/events.h"
#include "agent/flush.h"
#include "agent/heap_calls.h"
#include "agent/thread.h"

static void review(void *argument) {
    struct thread *thread = argument;
    if (!agent_is_sampling() || !lock_try(&thread->track.lock))
        return;
    FOR_EACH_EVENT(event) {
        if (thread->host.is_live && event->source->review != NULL)
            event->source->review(thread->samplers[event->id]);
    }
    lock_release(&thread->track.lock);
}

/* A child of vfork or clone may be using this thread's variables. */
void blocking_call_review_if_due(void) {
    struct host_thread *host = host_thread_self;
    if (sys_monotonic_ns() >= host->review_ns && !agent_stack.is_in_use &&
        SYS(SYS_gettid) == host->tid)
        agent_stack_call(review, thread_of(host));
}

static void write_news(void *argument) {
    struct thread *thread = argument;
    if (!agent_is_sampling() || !agent_tracks_process() || !lock_try(&thread->track.lock))
        return;
    if (thread->host.is_live)
        flush_before_wait(thread);
    lock_release(&thread->track.lock);
}

void blocking_call_begin(struct wait *wait, enum wait_kind kind) {
    if (events.write_before_waits)
        heap_before_wait();
    if (!wait_prepare(wait, kind))
        return;
    struct thread *thread = thread_of(wait->thread);
    FOR_EACH_EVENT(event) {
        if (event->source->before_wait != NULL)
            event->source->before_wait(thread->samplers[event->id], wait);
    }
    wait_enter(wait);
    if (thread->track.has_news)
        agent_stack_call(write_news, thread);
}

/* Another thread that holds the track may be walking this one's stack. */
static void await_walk(const struct track *track) {
    struct deadline deadline = {0};
    while (track->lock.is_held && deadline_nap(&deadline))
        continue;
}

void blocking_call_end(struct wait *wait) {
    struct thread *thread = thread_of(wait->thread);
    if (thread == NULL)
        return;
    bool was_under_way = wait_leave(wait);
    if (was_under_way && events.charge_sleepers)
        await_walk(&thread->track);
    FOR_EACH_EVENT(event) {
        if (event->source->after_wait != NULL)
            event->source->after_wait(thread->samplers[event->id], wait);
    }
    wait_finish(wait);
    if (was_under_way)
        control_poll_from_wrapper();
}

void blocking_call_abandon(void) {
    struct host_thread *host = host_thread_self;
    if (host == NULL || !host->wait.is_under_way || agent_stack.is_in_use)
        return;
    blocking_call_end(&(struct wait){
        .thread = host,
        .mask = host->wait.has_blocked_signal ? 0 : AGENT_SIGNAL_BIT,
        .stops_timers = true,
    });
}
