#include "agent/sources/perf_samples.h"

#include "agent/code/modules.h"
#include "agent/recorder/recorder.h"
#include "agent/sources/branch_stack.h"

enum { MAX_RECORDS_AT_ONCE = 2048, SILENT_READS_TO_REOPEN = 4 };

#define SILENT_READ_GAP_NS (20 * NS_PER_MS)

_Static_assert(PERF_RING_MAX_KERNEL_FRAMES + PERF_RING_MAX_BRANCHES + 1 <= BUFFER_MAX_INNER_DEPTH,
               "a record's frames fit a buffer entry");

long perf_samples_open(struct perf_samples *samples, const struct sampler *sampler) {
    struct perf_plan plan = sampler->event->plan;
    bool is_exact = settings_counts_exactly(&sampler->event->settings);
    unsigned doublings = is_exact ? 0 : sampler->stream->track->budget.doublings;
    for (struct perf_event_attr *attr = plan.events; attr < plan.events + plan.event_count;
         attr++) {
        if (attr->freq)
            attr->sample_freq = MAX(attr->sample_freq >> doublings, 1U);
        else
            attr->sample_period <<= doublings;
    }
    samples->silent_reads = 0;
    return perf_event_open_all(&samples->events, sampler, &plan);
}

bool perf_samples_are_silent(const struct perf_samples *samples) {
    return samples->silent_reads >= SILENT_READS_TO_REOPEN;
}

/* A counter keeps running while the agent works. */
static bool is_agents_own(const struct perf_sample *sample) {
    if (sample->is_in_kernel)
        return false;
    uint32_t module = writer_frame_module(modules_frame_at(sample->address, true));
    modules_end_walk();
    return module == modules_agent_id();
}

static void take(struct sampler *sampler, const struct interrupt *interrupt,
                 const struct perf_sample *sample, uint64_t weight) {
    uint64_t frames[BUFFER_MAX_INNER_DEPTH];
    struct measure measure = {
        .time_ns = interrupt->now_ns,
        .state = sample->is_in_kernel ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER,
        .weight = weight,
        .inner_frames = frames,
    };
    for (size_t i = 0; i < sample->kernel_depth; i++)
        frames[measure.inner_depth++] =
            writer_frame(FORMAT_MODULE_KERNEL, sample->kernel_frames[i], i == 0);
    /* The signal comes later than the event, maybe by many instructions. */
    measure.replaces_leaf = !sample->is_in_kernel;
    if (measure.replaces_leaf)
        frames[measure.inner_depth++] = modules_frame_at(sample->address, true);

    if (sampler->event->settings.unwind == FORMAT_UNWIND_LBR) {
        measure.inner_depth += branch_stack_callers(sample, frames + measure.inner_depth);
        measure.replaces_leaf = false;
        measure.is_whole_stack = true;
        measure.stop = branch_stack_is_whole(sample, sampler->stream->track->start_routine)
                           ? FORMAT_STOP_COMPLETE
                           : FORMAT_STOP_BRANCH_DEPTH;
    }
    recorder_take(sampler->stream, interrupt->context, &measure);
}

static bool has_records(const struct perf_ring *ring) {
    return ring->control->data_tail != ring->control->data_head;
}

static void read_ring(struct perf_samples *samples, size_t index, struct sampler *sampler,
                      const struct interrupt *interrupt, perf_weigher *weigh) {
    struct perf_ring *ring = &samples->events.rings[index];
    struct stream *stream = sampler->stream;
    struct perf_sample sample;
    bool is_first = !samples->has_paused;
    samples->has_paused = false;
    for (int i = 0;
         i < MAX_RECORDS_AT_ONCE && !samples->has_paused && perf_ring_next(ring, &sample); i++) {
        uint64_t weight = weigh(sampler, index, &sample);
        if (is_agents_own(&sample)) {
            stream->unsampled += weight;
            continue;
        }
        /* Records pile up while the signal is blocked. Theirs is not this stack. */
        bool is_stale = !sample.is_in_kernel && has_records(ring) && !is_first;
        is_first = false;
        if (interrupt == NULL || is_stale) {
            stream->unsampled += weight;
            continue;
        }
        take(sampler, interrupt, &sample, weight);
        samples->has_paused = recorder_is_nearly_full(stream->track) && has_records(ring);
    }
    stream->lost_samples += ring->lost;
    stream->throttles += ring->throttles;
    ring->lost = 0;
    ring->throttles = 0;
}

/* A signal can merge with others, many times in a row but not for long. */
static void note_read(struct perf_samples *samples, int64_t now_ns) {
    if (samples->silent_reads > 0 && now_ns - samples->silent_read_ns < SILENT_READ_GAP_NS)
        return;
    samples->silent_reads++;
    samples->silent_read_ns = now_ns;
}

bool perf_samples_read(struct perf_samples *samples, struct sampler *sampler,
                       const struct interrupt *interrupt, perf_weigher *weigh) {
    if (interrupt != NULL && interrupt_is_for(interrupt, sampler, CAUSE_PERF))
        samples->silent_reads = 0;
    for (size_t index = 0; index < samples->events.count; index++) {
        if (!has_records(&samples->events.rings[index]))
            continue;
        if (interrupt != NULL && !samples->has_paused)
            note_read(samples, interrupt->now_ns);
        read_ring(samples, index, sampler, interrupt, weigh);
        if (samples->has_paused)
            return true;
    }
    return false;
}

void perf_samples_describe(struct open_event *event) {
    const struct perf_event_attr *attr = &event->plan.events[0];
    event->interrupts_calls = !attr->exclude_kernel;
    event->description.clock = FORMAT_CLOCK_PERF;
    event->description.precise_ip = attr->precise_ip;
    if (event->settings.event.kind == EVENT_HARDWARE)
        event->description.flags |= FORMAT_PROCESS_HARDWARE_EVENT;
    if (event->settings.kernel_frames)
        event->description.flags |= FORMAT_PROCESS_KERNEL_FRAMES;
}
