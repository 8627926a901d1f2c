/* The source of perf's hardware and software counters, such as cycles and page faults. */
#include <sys/resource.h>

#include "agent/base/notes.h"
#include "agent/recorder/drain.h"
#include "agent/recorder/recorder.h"
#include "agent/sources/perf_samples.h"

struct counter_sampler {
    struct sampler base;
    struct perf_samples samples;
    uint64_t counted_elsewhere_ns[PERF_PLAN_MAX_EVENTS]; /* since each ring's last sample */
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
    return perf_event_open_all(&counter->samples.events, sampler, &sampler->event->plan);
}

static void detach(struct sampler *sampler) {
    perf_event_close_all(&counter_of(sampler)->samples.events);
}

static uint64_t weigh(struct sampler *sampler, size_t ring, const struct perf_sample *sample) {
    static atomic_bool was_scaled;
    uint64_t *elsewhere_ns = counter_of(sampler)->counted_elsewhere_ns;
    uint64_t weight = perf_ring_scaled_events(sample, elsewhere_ns[ring]);
    elsewhere_ns[ring] = 0;
    elsewhere_ns[1 - ring] += sample->running_ns;
    if (weight > sample->events + sample->events / 10 && !atomic_exchange(&was_scaled, true))
        NOTE_INFO("The event had to take turns on a counter, and its counts are scaled up.");
    return weight;
}

/* Any signal will do, as this event's own may have merged with it. */
static bool on_signal(struct sampler *sampler, const struct interrupt *interrupt) {
    return perf_samples_read(&counter_of(sampler)->samples, sampler, interrupt, weigh);
}

static void collect(struct sampler *sampler, int64_t now_ns, enum collect_reason reason) {
    (void)now_ns;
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
    return true;
}
