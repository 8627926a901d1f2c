#include "agent/deferral.h"

#include "agent/agent.h"
#include "agent/base/installed.h"
#include "agent/events.h"
#include "agent/samplers.h"
#include "agent/shared/probe.h"
#include "agent/sources/perf_event.h"

/* Another event would see the kernel's delay as the program's. */
void deferral_begin(void) {
    if (events.count != 1 || !events.by_id[0].can_start_on_timer)
        return;
    perf_event_deferred_until_ns = sys_monotonic_ns() + NS_PER_SECOND / probe_tick_hz();
    wait_watch_briefly(true);
}

static void forget(void) {
    perf_event_deferred_until_ns = 0;
    wait_watch_briefly(false);
}

static void take_up_perf(void *argument) {
    struct thread *thread = argument;
    if (!lock_try(&thread->track.lock))
        return;
    forget();
    if (thread->host.is_live && thread->track.streams[0].clock == FORMAT_CLOCK_TIMER)
        samplers_follow_phase(thread);
    lock_release(&thread->track.lock);
}

void deferral_end(void) {
    if (perf_event_deferred_until_ns != 0 && thread_self() != NULL && !agent_stack.is_in_use &&
        agent_tracks_process())
        agent_stack_call(take_up_perf, thread_self());
}

void deferral_end_if_due(void) {
    int64_t until_ns = perf_event_deferred_until_ns;
    if (until_ns != 0 && sys_monotonic_ns() >= until_ns)
        deferral_end();
}

void deferral_after_fork(void) {
    forget();
}
