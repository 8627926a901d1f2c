#include "agent/samplers.h"

#include <string.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/events.h"
#include "agent/recorder/cpu_usage.h"
#include "agent/sources/perf_event.h"

/* How much CPU time a thread uses between two looks for a request to start. */
#define PAUSED_POLL_NS (20 * NS_PER_MS)
/* A rare event must not keep its samples unwritten, or requests from outside unseen. */
#define SAMPLING_POLL_NS (80 * NS_PER_MS)

static void begin_counting(struct thread *thread, int64_t cpu_ns) {
    FOR_EACH_EVENT(event) {
        if (event->source->begin_thread != NULL)
            event->source->begin_thread(thread->samplers[event->id], cpu_ns);
    }
}

void samplers_begin(struct thread *thread) {
    thread->poll_timer = (struct timer){0};
    FOR_EACH_EVENT(event) {
        struct sampler *sampler =
            memset(thread->samplers[event->id], 0, event->source->sampler_size);
        *sampler = (struct sampler){event, &thread->track.streams[event->id], &thread->host};
    }
    int64_t cpu_ns = sys_thread_cpu_ns(thread->host.tid);
    cpu_usage_begin_track(&thread->track, cpu_ns);
    begin_counting(thread, cpu_ns);
}

void samplers_skip_past(struct thread *thread) {
    track_forget_totals(&thread->track);
    thread->track.reported_ns = sys_thread_cpu_ns(thread->host.tid);
    begin_counting(thread, thread->track.reported_ns);
}

void samplers_detach(struct thread *thread) {
    FOR_EACH_EVENT(event) {
        event->source->detach(thread->samplers[event->id]);
    }
    timer_remove(&thread->poll_timer);
}

static bool attach(struct sampler *sampler) {
    const struct open_event *event = sampler->event;
    long error = event->source->attach(sampler);
    if (error == 0)
        return true;
    event->source->detach(sampler);
    sampler->stream->clock = FORMAT_CLOCK_NONE;
    NOTE_WARNING("Some threads are not sampled ", events.count > 1 ? "for " : "at all",
                 events.count > 1 ? event->description.name : "", ": ", perf_event_explain(error),
                 ".");
    return false;
}

static void start_polling(struct thread *thread, int64_t interval_ns) {
    timer_start(&thread->poll_timer, thread->host.tid, (struct signal_origin){CAUSE_POLL, 0},
                timer_random_start(interval_ns), interval_ns);
}

void samplers_follow_phase(struct thread *thread) {
    enum agent_phase phase = agent.phase;
    samplers_detach(thread);
    if (phase == AGENT_PAUSED)
        start_polling(thread, PAUSED_POLL_NS);
    if (phase != AGENT_SAMPLING)
        return;
    bool gets_steady_signals = false;
    FOR_EACH_EVENT(event) {
        gets_steady_signals |= attach(thread->samplers[event->id]) && event->signals_steadily;
    }
    if (!gets_steady_signals)
        start_polling(thread, SAMPLING_POLL_NS);
}
