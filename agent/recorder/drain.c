#include "agent/recorder/drain.h"

#include <string.h>

#include "agent/code/modules.h"
#include "agent/recorder/recorder.h"
#include "agent/runtimes/runtime.h"

/* A kill may lose 100 ms of a thread, including the part that no sample has seen yet. */
#define DUE_NS (80 * NS_PER_MS)
#define URGENT_NS (88 * NS_PER_MS)
#define DUE_WITHOUT_LAST_WRITE_NS (10 * NS_PER_MS)

static _Atomic uint64_t written_weights[SETTINGS_MAX_EVENTS];

/* What a kill would lose just before the thread's next sample. */
static uint64_t time_at_risk_ns(struct track *track, bool allows_for_lateness) {
    uint64_t most_ns = 0;
    FOR_EACH_STREAM(stream, track) {
        if (recording_measures_time(stream->event))
            most_ns = MAX(most_ns, stream->buffered + stream->period +
                                       (allows_for_lateness ? stream->lateness_ns : 0));
    }
    return most_ns;
}

/* The weights of other events say nothing about time, so their samples go by age. */
static int64_t longest_wait_ns(struct track *track) {
    FOR_EACH_STREAM(stream, track) {
        if (stream->buffered > 0 && !recording_measures_time(stream->event))
            return DUE_NS;
    }
    return DRAIN_LONGEST_WAIT_NS;
}

bool drain_is_due(struct track *track, int64_t now_ns) {
    const struct buffer *buffer = track->buffer;
    if (track->has_news)
        return true;
    bool has_last_write = !runtime_active()->exits_without_libc;
    return buffer->size > 0 && (buffer->size >= BUFFER_DUE_SIZE ||
                                time_at_risk_ns(track, has_last_write) >=
                                    (has_last_write ? DUE_NS : DUE_WITHOUT_LAST_WRITE_NS) ||
                                now_ns - buffer->oldest_ns >= longest_wait_ns(track));
}

bool drain_is_urgent(struct track *track) {
    return recorder_is_nearly_full(track) || time_at_risk_ns(track, true) >= URGENT_NS;
}

/* Of the agent's frames only the outermost stays: it names what the program called. */
static size_t drop_agent_frames(uint64_t *frames, size_t depth) {
    uint32_t agent_module = modules_agent_id();
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++)
        if (writer_frame_module(frames[i]) != agent_module || i + 1 == depth ||
            writer_frame_module(frames[i + 1]) != agent_module)
            frames[kept++] = frames[i];
    return kept;
}

/* The entry's frames are changed in place. */
static struct writer_sample sample_of(struct buffer_entry *entry) {
    return (struct writer_sample){
        .time_us = recording_time_us(entry->time_ns),
        .weight = entry->weight,
        .state = entry->state,
        .stop = entry->stop,
        .frames = entry->frames,
        .depth = drop_agent_frames(entry->frames, entry->depth),
        .labels = (const char *)(entry->frames + entry->depth),
        .labels_size = entry->labels_size,
        .details = entry->frames + buffer_entry_details_start(entry),
        .detail_count = entry->detail_count,
        .detail_module = entry->detail_module,
    };
}

/* Chunks of several writers can reach the file out of order, so the time is read under the lock. */
static void put_presence(struct writer *writer, const struct stream *stream) {
    struct writer_presence presence = {
        .state = stream->presence,
        .time_us = recording_time_us(sys_monotonic_ns()),
        .since_us = recording_time_us(stream->covered_until_ns),
        .limit_us = recording.end_ns != INT64_MAX ? recording_time_us(recording.end_ns) : 0,
    };
    if (stream->presence == FORMAT_PRESENCE_ASLEEP) {
        struct buffer_entry *entry = (struct buffer_entry *)stream->track->buffer->remembered;
        presence.place = sample_of(entry);
        /* The entry is used again, so it must stay whole. */
        entry->depth = (uint16_t)presence.place.depth;
        presence.place.labels =
            memmove(entry->frames + entry->depth, presence.place.labels, entry->labels_size);
    }
    writer_put_presence(writer, &presence);
}

/* Returns their weight. */
static uint64_t put_samples(struct writer *writer, const struct stream *stream) {
    struct buffer *buffer = stream->track->buffer;
    uint64_t weight = 0;
    for (size_t offset = 0; offset < buffer->size;) {
        struct buffer_entry *entry = buffer_entry_at(buffer, offset);
        offset += buffer_entry_size(entry);
        if (entry->event != stream->event)
            continue;
        weight += entry->weight;
        struct writer_sample sample = sample_of(entry);
        if (entry->is_stuck)
            writer_put_stuck(writer, &sample);
        else
            writer_put_sample(writer, &sample);
    }
    return weight;
}

static void put_unsampled(struct writer *writer, const struct stream *stream, int64_t now_ns) {
    void *routine = stream->track->start_routine;
    uint64_t frame = routine != NULL ? modules_frame_at((uintptr_t)routine, true) : 0;
    char title[COMMAND_LINE_TITLE_SIZE];
    writer_put_sample(writer, &(struct writer_sample){
                                  .time_us = recording_time_us(now_ns),
                                  .weight = stream->unsampled,
                                  .state = FORMAT_STATE_UNSAMPLED,
                                  .frames = &frame,
                                  .depth = frame != 0,
                                  .labels = title,
                                  .labels_size = command_line_title(false, title),
                              });
}

static void put_stream(struct writer *writer, struct stream *stream, int64_t now_ns,
                       struct writer_counters counters) {
    struct writer_thread thread = track_identity(stream->track);
    thread.event = stream->event;
    thread.clock = stream->clock;
    thread.period = stream->period;
    writer_put_thread(writer, &thread);
    written_weights[stream->event] += put_samples(writer, stream) + stream->unsampled;
    if (stream->unsampled > 0)
        put_unsampled(writer, stream, now_ns);
    counters.lost_samples = stream->lost_samples;
    counters.throttles = stream->throttles;
    writer_put_counters(writer, &counters);
    if (stream->presence != FORMAT_PRESENCE_NONE)
        put_presence(writer, stream);
    stream->buffered = 0;
    stream->unsampled = 0;
    stream->lost_samples = 0;
    stream->throttles = 0;
}

void drain_track(struct writer *writer, struct track *track, int64_t now_ns, uint64_t cpu_ns) {
    struct writer_counters of_thread = {.cpu_ns = cpu_ns, .handler_ns = track->handler_ns};
    FOR_EACH_STREAM(stream, track) {
        put_stream(writer, stream, now_ns, of_thread);
        of_thread = (struct writer_counters){0};
    }
    track->handler_ns = 0;
    track->has_news = false;
    buffer_clear(track->buffer);
}

uint64_t drain_written_weight(unsigned event) {
    return written_weights[event];
}
