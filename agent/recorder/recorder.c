#include "agent/recorder/recorder.h"

#include <string.h>

#include "agent/code/modules.h"
#include "agent/recorder/budget.h"
#include "agent/runtimes/scripts.h"

_Static_assert((int)UNWIND_FRAME_MODULE_SHIFT == (int)WRITER_FRAME_MODULE_SHIFT &&
                   (int)UNWIND_STOP_UNSUPPORTED == (int)FORMAT_STOP_UNSUPPORTED,
               "the unwinder's frames and reasons go to the writer as they are");

_Static_assert((int)SCRIPTS_MAX_DEPTH == (int)BUFFER_MAX_USER_DEPTH, "an entry holds any walk");

static bool has_walk_for(const struct track *track, const ucontext_t *context, int64_t time_ns) {
    const struct buffer_walk *last = &track->buffer->walk;
    return last->context == context && last->time_ns == time_ns;
}

static struct unwind_result walk_once(struct track *track, const ucontext_t *context,
                                      int64_t time_ns, uint64_t *frames) {
    struct buffer_walk *last = &track->buffer->walk;
    if (time_ns != 0 && has_walk_for(track, context, time_ns)) {
        memcpy(frames, last->frames, last->depth * sizeof *frames);
        frames[0] = last->leaf;
        return (struct unwind_result){last->depth, (enum unwind_stop)last->stop};
    }
    struct unwind_result walk = scripts_walk(&track->space, &track->scripts, context, frames);
    *last = (struct buffer_walk){context, time_ns, frames[0], frames, walk.depth, walk.stop};
    track->budget.has_walked = true;
    return walk;
}

static void add_labels(const struct track *track, struct buffer_entry *entry, bool is_asleep) {
    const struct label_list *labels = labels_current(&track->labels);
    char *text = (char *)(entry->frames + entry->depth);
    if (labels->size > 0)
        memcpy(text, labels->text, labels->size);
    entry->labels_size =
        (uint16_t)(labels->size + command_line_title(is_asleep, text + labels->size));
}

static void add_details(struct buffer_entry *entry, const uint64_t *details, size_t count) {
    entry->detail_count = (uint8_t)count;
    if (count > 0)
        memcpy(entry->frames + buffer_entry_details_start(entry), details, count * sizeof *details);
}

static void fill_stack(struct track *track, const ucontext_t *context,
                       const struct measure *measure, struct buffer_entry *entry) {
    struct unwind_result walk = {.stop = (enum unwind_stop)measure->stop};
    size_t walk_start = measure->inner_depth - measure->replaces_leaf;
    if (!measure->is_whole_stack)
        walk = walk_once(track, context, measure->time_ns, entry->frames + walk_start);
    size_t inner_depth = measure->inner_depth;
    /* The evaluator was the leaf, and the script frames that it runs must stay. */
    if (measure->replaces_leaf && walk.depth > 0 &&
        writer_frame_module(entry->frames[walk_start]) == FORMAT_MODULE_SCRIPT)
        inner_depth--;
    if (inner_depth > 0)
        memcpy(entry->frames, measure->inner_frames, inner_depth * sizeof(uint64_t));
    modules_end_walk();
    *entry = (struct buffer_entry){
        .depth = (uint16_t)MAX(walk_start + walk.depth, measure->inner_depth),
        .stop = (uint8_t)walk.stop,
    };
    add_labels(track, entry, measure->state == FORMAT_STATE_OFF_CPU);
    add_details(entry, measure->details, measure->detail_count);
}

void recorder_walk_from_hook(struct track *track, const ucontext_t *context,
                             struct buffer_entry *entry) {
    static const struct unwind_space unknown_thread = {.find_module = modules_find,
                                                       .read_memory = sys_read_memory};
    struct unwind_result walk =
        track != NULL ? scripts_walk(&track->space, &track->scripts, context, entry->frames)
                      : scripts_walk(&unknown_thread, NULL, context, entry->frames);
    modules_end_walk();
    *entry = (struct buffer_entry){.stop = (uint8_t)walk.stop};
    uint32_t agent_module = modules_agent_id();
    for (size_t i = 0; i < walk.depth; i++)
        if (writer_frame_module(entry->frames[i]) != agent_module)
            entry->frames[entry->depth++] = entry->frames[i];
    if (track != NULL)
        add_labels(track, entry, false);
}

/* Returns where the next entry goes, or NULL if there is to be none. */
static struct buffer_entry *find_room(struct stream *stream, uint64_t weight) {
    if (weight == 0)
        return NULL;
    struct buffer_entry *entry = recorder_reserve(stream);
    if (entry == NULL)
        stream->unsampled += weight;
    return entry;
}

void recorder_commit(struct stream *stream, struct buffer_entry *entry, int64_t time_ns,
                     enum format_state state, uint64_t weight) {
    struct buffer *buffer = stream->track->buffer;
    entry->time_ns = time_ns;
    entry->weight = weight;
    entry->event = stream->event;
    entry->state = (uint8_t)state;
    if (buffer->size == 0)
        buffer->oldest_ns = time_ns;
    buffer->size += buffer_entry_size(entry);
    stream->buffered += weight;
}

struct buffer_entry *recorder_take(struct stream *stream, const ucontext_t *context,
                                   const struct measure *measure) {
    uint64_t *postponed = &stream->postponed[measure->state];
    if (measure->weight == 0)
        return NULL;
    *postponed += measure->weight;
    if (!measure->is_whole_stack && !has_walk_for(stream->track, context, measure->time_ns) &&
        !budget_allows_walk(stream, *postponed))
        return NULL;
    uint64_t weight = *postponed;
    *postponed = 0;
    struct buffer_entry *entry = find_room(stream, weight);
    if (entry == NULL)
        return NULL;
    fill_stack(stream->track, context, measure, entry);
    recorder_commit(stream, entry, measure->time_ns, measure->state, weight);
    return entry;
}

struct buffer_entry *recorder_reserve(struct stream *stream) {
    struct buffer *buffer = stream->track->buffer;
    if (buffer->size < BUFFER_FULL_SIZE)
        return buffer_entry_at(buffer, buffer->size);
    stream->lost_samples++;
    return NULL;
}

void recorder_commit_with_details(struct stream *stream, struct buffer_entry *entry,
                                  int64_t time_ns, uint64_t weight, const uint64_t *details,
                                  size_t detail_count) {
    add_details(entry, details, detail_count);
    recorder_commit(stream, entry, time_ns, FORMAT_STATE_USER, weight);
}

static void take_without_stack(struct stream *stream, void *routine, int64_t time_ns,
                               enum format_state state, uint64_t weight) {
    if (weight == 0)
        return;
    uint64_t frame = routine != NULL ? modules_frame_at((uintptr_t)routine, true) : 0;
    recorder_take(stream, NULL,
                  &(struct measure){time_ns, state, weight, .inner_frames = &frame,
                                    .inner_depth = frame != 0, .is_whole_stack = true});
}

void recorder_take_unsampled(struct stream *stream, void *routine, int64_t time_ns,
                             uint64_t weight) {
    take_without_stack(stream, routine, time_ns, FORMAT_STATE_UNSAMPLED, weight);
}

void recorder_take_unplaced(struct stream *stream, int64_t time_ns, enum format_state state,
                            uint64_t weight) {
    take_without_stack(stream, stream->track->start_routine, time_ns, state, weight);
}

static struct buffer_entry *last_entry(const struct stream *stream, enum format_state state) {
    struct buffer *buffer = stream->track->buffer;
    struct buffer_entry *last = NULL;
    for (size_t offset = 0; offset < buffer->size;) {
        struct buffer_entry *entry = buffer_entry_at(buffer, offset);
        offset += buffer_entry_size(entry);
        if (entry->event == stream->event && entry->state == state)
            last = entry;
    }
    return last;
}

static void settle_state(struct stream *stream, enum format_state state, int64_t now_ns,
                         bool is_last) {
    uint64_t weight = stream->postponed[state];
    struct buffer_entry *entry = weight > 0 ? last_entry(stream, state) : NULL;
    if (entry == NULL && !is_last)
        return;
    stream->postponed[state] = 0;
    if (entry != NULL)
        entry->weight += weight;
    else if (state == FORMAT_STATE_USER) /* without a stack, user time has no row of its own */
        stream->unsampled += weight;
    else
        recorder_take_unplaced(stream, now_ns, state, weight);
}

void recorder_settle(struct track *track, int64_t now_ns, bool is_last) {
    FOR_EACH_STREAM(stream, track) {
        for (unsigned state = 0; state < TRACK_STATE_COUNT; state++)
            settle_state(stream, (enum format_state)state, now_ns, is_last);
    }
}

struct buffer_entry *recorder_draft(struct stream *stream, const ucontext_t *context,
                                    const struct measure *measure) {
    struct buffer_entry *entry = recorder_reserve(stream);
    if (entry != NULL)
        fill_stack(stream->track, context, measure, entry);
    return entry;
}

bool recorder_split(struct stream *stream, struct buffer_entry *entry, enum format_state state,
                    uint64_t weight) {
    struct buffer *buffer = stream->track->buffer;
    if (buffer->size >= BUFFER_FULL_SIZE)
        return false;
    struct buffer_entry *part = buffer_entry_at(buffer, buffer->size);
    memcpy(part, entry, buffer_entry_size(entry));
    part->detail_count = 0;
    entry->weight -= weight;
    stream->buffered -= weight;
    recorder_commit(stream, part, entry->time_ns, state, weight);
    return true;
}

void recorder_remember(struct track *track, const ucontext_t *context, uint64_t leaf) {
    struct measure measure = {.state = FORMAT_STATE_OFF_CPU};
    measure_replace_leaf(&measure, &leaf);
    fill_stack(track, context, &measure, (struct buffer_entry *)track->buffer->remembered);
}

void recorder_repeat(struct stream *stream, const struct measure *measure) {
    const struct buffer_entry *remembered =
        (const struct buffer_entry *)stream->track->buffer->remembered;
    struct buffer_entry *entry = find_room(stream, measure->weight);
    if (entry == NULL)
        return;
    memcpy(entry, remembered, buffer_entry_size(remembered));
    add_details(entry, measure->details, measure->detail_count);
    recorder_commit(stream, entry, measure->time_ns, measure->state, measure->weight);
}
