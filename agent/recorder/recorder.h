/* What a source calls to record a sample: it walks the stack into the track's buffer. It never
 * writes to the file. The caller holds the track's lock and has all signals blocked. Signal-safe.
 */
#ifndef XAGENT_AGENT_RECORDER_RECORDER_H
#define XAGENT_AGENT_RECORDER_RECORDER_H

#include "agent/recorder/track.h"

/* What a source has measured. */
struct measure {
    int64_t time_ns;
    enum format_state state;
    uint64_t weight;
    /* What the kernel's own record may add to the walk. */
    const uint64_t *inner_frames; /* innermost first */
    size_t inner_depth;           /* at most BUFFER_MAX_INNER_DEPTH */
    bool replaces_leaf;           /* the last inner frame is the true leaf of the walk */
    bool is_whole_stack;          /* there is nothing to walk */
    enum format_stop stop;        /* of a whole stack */
    const uint64_t *details;
    size_t detail_count; /* at most FORMAT_MAX_DETAILS */
};

/* The frame must last as long as the measure. One of 0 changes nothing. */
static inline void measure_replace_leaf(struct measure *measure, const uint64_t *frame) {
    measure->inner_frames = frame;
    measure->inner_depth = *frame != 0;
    measure->replaces_leaf = *frame != 0;
}

/* The weight is never lost: without time or room for the sample, it goes to a later one or is
 * written as unsampled, and the result is NULL. An entry lasts until the track is drained. */
struct buffer_entry *recorder_take(struct stream *stream, const ucontext_t *context,
                                   const struct measure *measure);

/* Fills an entry of BUFFER_MAX_ENTRY_SIZE with the calling thread's stack, less the agent's frames,
 * and its labels. It needs no lock. `track` is NULL in a thread that has none. */
void recorder_walk_from_hook(struct track *track, const ucontext_t *context,
                             struct buffer_entry *entry);

/* For a source that fills in its entry itself, and whose walks are not for the budget to skip.
 * The first returns NULL, and counts a lost sample, if the buffer is full. */
struct buffer_entry *recorder_reserve(struct stream *stream);
void recorder_commit_with_details(struct stream *stream, struct buffer_entry *entry,
                                  int64_t time_ns, uint64_t weight, const uint64_t *details,
                                  size_t detail_count);

/* Weight that no sample saw, and that belongs to threads with this start routine, or NULL. */
void recorder_take_unsampled(struct stream *stream, void *routine, int64_t time_ns,
                             uint64_t weight);

/* Weight of the stream's own thread whose state is known, but not its stack. */
void recorder_take_unplaced(struct stream *stream, int64_t time_ns, enum format_state state,
                            uint64_t weight);

/* Before a drain: adds what was skipped to the last sample in the same state. Without one, that
 * waits for the next, unless this drain is the last. */
void recorder_settle(struct track *track, int64_t now_ns, bool is_last);

/* Walks into the next entry, which counts only if it is committed at once. Of the measure, the
 * stack and the details are used. Returns NULL if there is no room. */
struct buffer_entry *recorder_draft(struct stream *stream, const ucontext_t *context,
                                    const struct measure *measure);
void recorder_commit(struct stream *stream, struct buffer_entry *entry, int64_t time_ns,
                     enum format_state state, uint64_t weight);

/* Moves weight to a new entry with the same stack and no details, if there is room for one. */
bool recorder_split(struct stream *stream, struct buffer_entry *entry, enum format_state state,
                    uint64_t weight);

/* For a thread that sleeps: keep its stack, and charge more time to that later. `leaf` is as for
 * measure_replace_leaf. */
void recorder_remember(struct track *track, const ucontext_t *context, uint64_t leaf);
void recorder_repeat(struct stream *stream, const struct measure *measure);

/* A source with many samples at hand should stop here, and let the track be drained. */
static inline bool recorder_is_nearly_full(const struct track *track) {
    return track->buffer->size >= BUFFER_URGENT_SIZE;
}

#endif
