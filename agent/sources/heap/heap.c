/* The source of heap profiles. Its samples come from the hooks, by way of heap_calls.c. Its signals
 * only see to it that they are written in time, and that the resident memory is noted. */
#include "agent/code/modules.h"
#include "agent/recorder/journal.h"
#include "agent/shared/hooks_library.h"
#include "agent/sources/heap/resident.h"
#include "agent/sources/heap/sampling.h"
#include "agent/sources/source.h"
#include "agent/sources/timer.h"

#define SIGNAL_INTERVAL_NS (40 * NS_PER_MS)

/* Only the library with the hooks has this. It notes what may keep calls from them. */
__attribute__((weak, visibility("hidden"))) void heap_hooks_check(void);

struct heap_sampler {
    struct sampler base;
    struct timer timer;
    unsigned signal_count;
};

static void begin_image(const struct open_event *event) {
    journal_begin_process(event->id, event->settings.period);
    heap_sampling_begin_process(event->settings.period, event->settings.adapts);
}

/* Allocations are sampled with or without the timer. */
static long attach(struct sampler *sampler) {
    sampler->stream->period = sampler->event->settings.period;
    timer_start(&((struct heap_sampler *)sampler)->timer, sampler->host->tid,
                (struct signal_origin){CAUSE_CPU_TIMER, sampler->event->id}, SIGNAL_INTERVAL_NS,
                SIGNAL_INTERVAL_NS);
    return 0;
}

static void detach(struct sampler *sampler) {
    timer_remove(&((struct heap_sampler *)sampler)->timer);
}

static bool on_signal(struct sampler *sampler, const struct interrupt *interrupt) {
    if (!interrupt_is_for(interrupt, sampler, CAUSE_CPU_TIMER))
        return false;
    resident_note_if_due(interrupt->now_ns);
    /* Without other events, nothing else would have the thread's CPU time written before a kill. */
    if (recording.process.event_count == 1 &&
        ++((struct heap_sampler *)sampler)->signal_count % 2 == 0)
        sampler->stream->track->has_news = true;
    return false;
}

static void collect_process(const struct open_event *event, struct stream *stream, int64_t now_ns,
                            uint64_t cpu_ns, bool is_last) {
    (void)cpu_ns;
    stream->period = event->settings.period;
    if (is_last)
        resident_note(now_ns);
}

static const struct source heap_source = {
    .sampler_size = sizeof(struct heap_sampler),
    .begin_image = begin_image,
    .attach = attach,
    .detach = detach,
    .on_signal = on_signal,
    .collect_process = collect_process,
};

bool heap_source_open(struct open_event *event, const struct perf_machine *machine,
                      char message[SETTINGS_MESSAGE_SIZE]) {
    (void)machine;
    if (heap_hooks_check == NULL) {
        hooks_library_advice("alloc", modules_agent_path(), message);
        return false;
    }
    heap_hooks_check();
    event->source = &heap_source;
    event->description.unit = FORMAT_UNIT_BYTES;
    event->description.requested_hz = 0;
    event->description.flags = event->settings.adapts ? FORMAT_PROCESS_INTERVAL_ADAPTS : 0;
    event->signals_steadily = true;
    event->writes_before_waits = true;
    return true;
}
