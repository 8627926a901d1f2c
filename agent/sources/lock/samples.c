#include "agent/sources/lock/samples.h"

#include <string.h>

#include "agent/code/modules.h"
#include "agent/code/tail_calls.h"
#include "agent/recorder/recorder.h"

unsigned lock_event_id;

static struct buffer_entry *entry_of(struct sampled_hold *hold) {
    return (struct buffer_entry *)hold->entry;
}

static uint64_t count_of(const struct lock_sample *sample) {
    if (sample->length_ns == 0)
        return 0;
    uint64_t units = sample->weight * FORMAT_LOCK_COUNT_UNIT * (sample->earlier_holds + 1);
    return (units + sample->length_ns / 2) / sample->length_ns;
}

static void commit(struct stream *stream, struct buffer_entry *entry,
                   const struct lock_sample *sample) {
    uint64_t place = modules_place_of_data((uintptr_t)sample->lock);
    const uint64_t details[FORMAT_LOCK_DETAILS] = {
        [FORMAT_LOCK_DETAIL_ROLE] = sample->role,
        [FORMAT_LOCK_DETAIL_COUNT] = count_of(sample),
        [FORMAT_LOCK_DETAIL_LENGTH] = sample->length_ns,
        [FORMAT_LOCK_DETAIL_KIND] = sample->kind,
        [FORMAT_LOCK_DETAIL_MODULE] = writer_frame_module(place),
        [FORMAT_LOCK_DETAIL_ADDRESS] = place & WRITER_FRAME_ADDRESS_MASK,
    };
    entry->detail_module = (uint16_t)writer_frame_module(place);
    recorder_commit_with_details(stream, entry, sample->time_ns, sample->weight, details,
                                 COUNT_OF(details));
}

static struct buffer_entry *walk(struct stream *stream, const ucontext_t *context) {
    struct buffer_entry *entry = recorder_reserve(stream);
    if (entry != NULL)
        recorder_walk_from_hook(stream->track, context, entry);
    return entry;
}

/* A function that ends with its unlock jumps there, and would never be blamed. */
static void restore_holder(struct buffer_entry *entry, void *released_by) {
    if (entry->depth == 0 || entry->depth >= WRITER_MAX_DEPTH ||
        entry->frames[0] != modules_frame_at((uintptr_t)released_by, false))
        return;
    unwind_frame holder = tail_calls_lost_frame((uintptr_t)released_by);
    if (holder == 0)
        return;
    for (size_t i = buffer_entry_details_start(entry); i > 0; i--)
        entry->frames[i] = entry->frames[i - 1];
    entry->frames[0] = holder;
    entry->depth++;
}

void lock_samples_take(struct stream *stream, const ucontext_t *context,
                       const struct lock_sample *sample) {
    struct buffer_entry *entry = walk(stream, context);
    if (entry != NULL)
        commit(stream, entry, sample);
}

void lock_samples_take_stuck(struct stream *stream, const ucontext_t *context,
                             const struct lock_sample *wait, uint32_t owner_tid) {
    struct buffer_entry *entry = walk(stream, context);
    if (entry == NULL)
        return;
    uint64_t place = modules_place_of_data((uintptr_t)wait->lock);
    const uint64_t numbers[FORMAT_STUCK_NUMBERS] = {
        [FORMAT_STUCK_SINCE] = MAX(recording_time_us(wait->time_ns - (int64_t)wait->length_ns), 1U),
        [FORMAT_STUCK_KIND] = wait->kind,
        [FORMAT_STUCK_MODULE] = writer_frame_module(place),
        [FORMAT_STUCK_ADDRESS] = place & WRITER_FRAME_ADDRESS_MASK,
        [FORMAT_STUCK_OWNER] = owner_tid,
    };
    entry->is_stuck = true;
    entry->detail_module = (uint16_t)writer_frame_module(place);
    recorder_commit_with_details(stream, entry, wait->time_ns, 0, numbers, COUNT_OF(numbers));
}

void lock_samples_take_unwalked(struct stream *stream, void *caller,
                                const struct lock_sample *sample) {
    struct buffer_entry *entry = recorder_reserve(stream);
    if (entry == NULL)
        return;
    *entry = (struct buffer_entry){.depth = caller != NULL};
    if (caller != NULL)
        entry->frames[0] = modules_frame_at((uintptr_t)caller, false);
    restore_holder(entry, caller);
    commit(stream, entry, sample);
}

/* A lock keeps its place, so that a busy one does not push the others out. */
static struct sampled_hold *find_hold(struct lock_sampler *sampler, const void *lock) {
    for (size_t i = 0; i < SAMPLED_HOLD_COUNT; i++)
        if (sampler->holds[i].lock == lock)
            return &sampler->holds[i];
    return &sampler->holds[sampler->next_hold++ % SAMPLED_HOLD_COUNT];
}

struct sampled_hold *lock_samples_reserve_hold(struct lock_sampler *sampler, const void *lock) {
    struct sampled_hold *hold = find_hold(sampler, lock);
    hold->is_reserved = true;
    hold->lock = lock;
    hold->added_before_ns += atomic_exchange(&hold->added_ns, 0);
    return hold;
}

static void repeat_hold(struct stream *stream, struct sampled_hold *hold, int64_t now_ns,
                        uint64_t weight) {
    struct buffer_entry *entry =
        weight > 0 && hold->sample.lock != NULL ? recorder_reserve(stream) : NULL;
    if (entry == NULL)
        return;
    memcpy(entry, hold->entry, buffer_entry_size(entry_of(hold)));
    commit(stream, entry,
           &(struct lock_sample){FORMAT_LOCK_HOLDER, hold->sample.kind, hold->sample.lock, now_ns,
                                 .weight = weight});
}

static void keep_stack(struct sampled_hold *hold, const struct buffer_entry *entry) {
    struct buffer_entry *kept = entry_of(hold);
    size_t room = (SAMPLED_HOLD_SIZE - sizeof *entry - entry->labels_size) / sizeof(uint64_t);
    *kept = *entry;
    if (entry->depth > room) {
        kept->depth = (uint16_t)room;
        kept->stop = FORMAT_STOP_TOO_DEEP;
    }
    memcpy(kept->frames, entry->frames, kept->depth * sizeof(uint64_t));
    memcpy(kept->frames + kept->depth, entry->frames + entry->depth, entry->labels_size);
}

void lock_samples_take_hold(struct stream *stream, const ucontext_t *context,
                            const struct lock_sample *sample, struct sampled_hold *hold) {
    repeat_hold(stream, hold, sample->time_ns, hold->added_before_ns);
    hold->added_before_ns = 0;
    struct buffer_entry *entry = walk(stream, context);
    if (entry != NULL) {
        restore_holder(entry, sample->released_by);
        keep_stack(hold, entry);
        hold->sample = *sample;
        commit(stream, entry, sample);
    }
    hold->is_reserved = false;
}

bool lock_samples_add_to_hold(struct sampled_hold *hold, const void *lock, uint64_t weight) {
    if (hold == NULL || hold->lock != lock)
        return false;
    hold->added_ns += weight;
    return true;
}

void lock_samples_collect(struct lock_sampler *sampler, int64_t now_ns, bool is_last) {
    for (struct sampled_hold *hold = sampler->holds; hold < sampler->holds + SAMPLED_HOLD_COUNT;
         hold++) {
        if (is_last)
            hold->lock = NULL;
        if (!hold->is_reserved)
            repeat_hold(sampler->base.stream, hold, now_ns, atomic_exchange(&hold->added_ns, 0));
    }
}

void lock_samples_drop_wait(struct lock_sampler *sampler) {
    struct contention *contention = sampler->waits_in;
    sampler->waits_in = NULL;
    if (contention != NULL)
        contention_leave(contention, sampler->wait_start_ns);
}
