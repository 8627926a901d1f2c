#include "agent/blocking_call.h"

#include "agent/control.h"
#include "agent/events.h"
#include "agent/thread.h"

void blocking_call_begin(struct wait *wait, enum wait_kind kind) {
    if (!wait_prepare(wait, kind))
        return;
    FOR_EACH_EVENT(event) {
        if (event->source->before_wait != NULL)
            event->source->before_wait(thread_of(wait->thread)->samplers[event->id],
                                       wait->stops_timers);
    }
    wait_enter(wait);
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
            event->source->after_wait(thread->samplers[event->id], wait->stops_timers);
    }
    wait_finish(wait);
    if (was_under_way)
        control_poll_from_wrapper();
}
