#include "agent/recorder/recorder.h"

#include <string.h>

#include "agent/code/modules.h"
#include "agent/recorder/budget.h"

_Static_assert((int)UNWIND_FRAME_MODULE_SHIFT == (int)WRITER_FRAME_MODULE_SHIFT &&
                   (int)UNWIND_STOP_UNSUPPORTED == (int)FORMAT_STOP_UNSUPPORTED,
               "the unwinder's frames and reasons go to the writer as they are");

static void fill_stack(struct track *track, const ucontext_t *context,
                       const struct measure *measure, struct buffer_entry *entry) {
    struct unwind_result walk = {.stop = (enum unwind_stop)measure->stop};
    size_t walk_start = measure->inner_depth - measure->replaces_leaf;
    if (!measure->is_whole_stack)
        walk =
            unwind_walk(&track->space, context, entry->frames + walk_start, BUFFER_MAX_USER_DEPTH);
    if (measure->inner_depth > 0)
        memcpy(entry->frames, measure->inner_frames, measure->inner_depth * sizeof(uint64_t));
    modules_end_walk();
    entry->depth = (uint16_t)MAX(walk_start + walk.depth, measure->inner_depth);
    entry->stop = (uint8_t)walk.stop;

    const struct label_list *labels = labels_current(&track->labels);
    entry->labels_size = (uint16_t)labels->size;
    if (labels->size > 0)
        memcpy(entry->frames + entry->depth, labels->text, labels->size);
}

/* Returns where the next entry goes, or NULL if there is to be none. */
static struct buffer_entry *find_room(struct stream *stream, uint64_t weight) {
    struct buffer *buffer = stream->track->buffer;
    if (weight == 0)
        return NULL;
    if (buffer->size < BUFFER_FULL_SIZE)
        return buffer_entry_at(buffer, buffer->size);
    stream->lost_samples++;
    stream->unsampled += weight;
    return NULL;
}

static void commit(struct stream *stream, struct buffer_entry *entry, int64_t time_ns,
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
    uint64_t weight = measure->weight;
    if (measure->state == FORMAT_STATE_USER) {
        stream->postponed += weight;
        if (budget_is_spent(stream->track))
            return NULL;
        weight = stream->postponed;
        stream->postponed = 0;
    }
    struct buffer_entry *entry = find_room(stream, weight);
    if (entry == NULL)
        return NULL;
    fill_stack(stream->track, context, measure, entry);
    commit(stream, entry, measure->time_ns, measure->state, weight);
    return entry;
}

void recorder_take_unsampled(struct stream *stream, void *routine, int64_t time_ns,
                             uint64_t weight) {
    if (weight == 0)
        return;
    uint64_t frame = routine != NULL ? modules_frame_at((uintptr_t)routine, true) : 0;
    recorder_take(stream, NULL,
                  &(struct measure){time_ns, FORMAT_STATE_UNSAMPLED, weight, .inner_frames = &frame,
                                    .inner_depth = frame != 0, .is_whole_stack = true});
}

void recorder_remember(struct track *track, const ucontext_t *context) {
    fill_stack(track, context, &(struct measure){0},
               (struct buffer_entry *)track->buffer->remembered);
}

void recorder_repeat(struct stream *stream, int64_t time_ns, uint64_t weight) {
    const struct buffer_entry *remembered =
        (const struct buffer_entry *)stream->track->buffer->remembered;
    struct buffer_entry *entry = find_room(stream, weight);
    if (entry == NULL)
        return;
    memcpy(entry, remembered, buffer_entry_size(remembered));
    commit(stream, entry, time_ns, FORMAT_STATE_OFF_CPU, weight);
}
