/* The source of perf's hardware and software counters, such as cycles and page faults.
 *
 * Weights are scaled up for the time that the kernel gave the counter to others, but not for a
 * hybrid CPU's other cores. If over a tenth of a thread's samples are marked as inexact, its
 * precision is reported as 0. AMD's IBS rounds a period up to a multiple of 16. */
#include <sys/resource.h>

#include "agent/base/notes.h"
#include "agent/recorder/drain.h"
#include "agent/recorder/recorder.h"
#include "agent/sources/perf_samples.h"

struct counter_sampler {
    struct sampler base;
    struct perf_samples samples;
};

/* The kernel's count of page faults, less the written weight, when counting started. */
static int64_t faults_left_out;

static struct counter_sampler *counter_of(struct sampler *sampler) {
    return (struct counter_sampler *)sampler;
}

static long attach(struct sampler *sampler) {
    struct counter_sampler *counter = counter_of(sampler);
    *counter = (struct counter_sampler){.base = *sampler};
    sampler->stream->clock = FORMAT_CLOCK_PERF;
    sampler->stream->period = sampler->event->settings.period;
    if (!sampler->host->is_adopted || !sampler->event->interrupts_calls)
        return perf_samples_open(&counter->samples, sampler);
    NOTE_WARNING("The ", sampler->event->description.name,
                 " profile lacks the threads from clone, from libc itself, and from libraries "
                 "loaded with RTLD_DEEPBIND or dlmopen: its signals could end their sleeps early.");
    return 0;
}

static void detach(struct sampler *sampler) {
    perf_event_close_all(&counter_of(sampler)->samples.events);
}

static uint64_t weigh(struct sampler *sampler, size_t ring, const struct perf_sample *sample) {
    static atomic_bool was_scaled;
    /* Time on such cores cannot be told from time without a counter. */
    if (sampler->event->plan.uncounted_cores[0] != '\0')
        return sample->events;
    const struct perf_events *events = &counter_of(sampler)->samples.events;
    uint64_t weight = perf_ring_scaled_events(events->rings, events->count, ring, sample);
    if (weight > sample->events + sample->events / 10 && !atomic_exchange(&was_scaled, true))
        NOTE_INFO("The event had to take turns on a counter, and its counts are scaled up.");
    return weight;
}

/* A kernel may accept a precise_ip that it then does not deliver. The recording states what it did.
 */
static void check_precision(struct sampler *sampler) {
    enum { NO_SKID = 2 };
    const struct perf_events *events = &counter_of(sampler)->samples.events;
    uint32_t *stated = &recording.process.events[sampler->event->id].precise_ip;
    for (size_t i = 0; i < events->count && *stated >= NO_SKID; i++) {
        if (!perf_ring_shows_skid(&events->rings[i]))
            continue;
        *stated = 0;
        recording.process.revision++;
        NOTE_WARNING("The kernel accepted precise sampling of ",
                     sampler->event->settings.event.name,
                     ", but many of its samples are not exact. Trust functions more than lines.");
    }
}

static void reopen(struct sampler *sampler) {
    detach(sampler);
    long error = attach(sampler);
    if (error != 0)
        NOTE_WARNING("Some threads are no longer sampled for ", sampler->event->description.name,
                     ": ", perf_event_explain(error), ".");
}

/* Any signal will do, as this event's own may have merged with it. */
static bool on_signal(struct sampler *sampler, const struct interrupt *interrupt) {
    struct perf_samples *samples = &counter_of(sampler)->samples;
    if (perf_samples_read(samples, sampler, interrupt, weigh))
        return true;
    if (perf_samples_are_silent(samples))
        reopen(sampler);
    return false;
}

static void collect(struct sampler *sampler, int64_t now_ns, enum collect_reason reason) {
    (void)now_ns;
    check_precision(sampler);
    if (reason == COLLECT_THREAD_END || reason == COLLECT_SAMPLING_END)
        perf_samples_read(&counter_of(sampler)->samples, sampler, NULL, weigh);
}

/* Of all counters, the kernel keeps its own total only for page faults. */
static bool counts_all_faults(const struct open_event *event) {
    return event->settings.event.kind == EVENT_SOFTWARE &&
           event->settings.event.config == PERF_COUNT_SW_PAGE_FAULTS;
}

static int64_t faults_of_process(void) {
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static void begin_process(const struct open_event *event, bool leaves_out_past) {
    if (counts_all_faults(event))
        faults_left_out =
            (leaves_out_past ? faults_of_process() : 0) - (int64_t)drain_written_weight(event->id);
}

static void collect_process(const struct open_event *event, struct stream *stream, int64_t now_ns,
                            uint64_t cpu_ns, bool is_last) {
    (void)cpu_ns;
    if (!is_last || !counts_all_faults(event))
        return;
    int64_t rest = faults_of_process() - faults_left_out - (int64_t)drain_written_weight(event->id);
    recorder_take_unsampled(stream, NULL, now_ns, (uint64_t)MAX(0, rest));
}

static const struct source counter_source = {
    .sampler_size = sizeof(struct counter_sampler),
    .begin_process = begin_process,
    .attach = attach,
    .detach = detach,
    .on_signal = on_signal,
    .collect = collect,
    .collect_process = collect_process,
};

bool counter_source_open(struct open_event *event, const struct perf_machine *machine,
                         char message[SETTINGS_MESSAGE_SIZE]) {
    if (!perf_plan_negotiate(&event->settings, machine, &event->plan, message))
        return false;
    event->source = &counter_source;
    event->description.unit = FORMAT_UNIT_EVENTS;
    perf_samples_describe(event);
    if (event->plan.uncounted_cores[0] != '\0')
        NOTE_WARNING("The profile of ", event->settings.event.name,
                     " lacks what ran on the cores that cannot count it: ",
                     event->plan.uncounted_cores, ". Keep the program off them with taskset.");
    return true;
}
