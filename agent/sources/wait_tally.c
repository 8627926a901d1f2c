#include "agent/sources/wait_tally.h"

#include <string.h>

/* Waits are moved by no more than this on the timeline. */
#define WINDOW_NS (20 * NS_PER_MS)

/* A walk of ordinary depth costs less than the switch that it follows. Each further frame must be
 * paid for by ten times its cost in the thread's time. */
enum { FREE_DEPTH = 128, NS_A_FRAME = 100 };
#define WALK_BURST_NS (50 * NS_PER_MS)

void wait_tally_close_window(struct wait_tally *tally) {
    tally->window_start_ns = 0;
    tally->last = NULL;
}

static bool has_same_stack(const struct buffer_entry *left, const struct buffer_entry *right) {
    return left->depth == right->depth && left->stop == right->stop &&
           left->labels_size == right->labels_size &&
           memcmp(left->frames, right->frames,
                  left->depth * sizeof(uint64_t) + left->labels_size) == 0;
}

static struct buffer_entry *find_in_window(const struct wait_tally *tally, struct stream *stream,
                                           const struct buffer_entry *wanted) {
    struct buffer *buffer = stream->track->buffer;
    for (size_t offset = tally->window_offset; offset < buffer->size;) {
        struct buffer_entry *entry = buffer_entry_at(buffer, offset);
        offset += buffer_entry_size(entry);
        if (entry->event == stream->event && entry->state == FORMAT_STATE_OFF_CPU &&
            entry->detail_count == FORMAT_WAIT_DETAILS &&
            buffer_entry_details(entry)[FORMAT_WAIT_FLAGS] == FORMAT_WAIT_IS_EXACT &&
            has_same_stack(entry, wanted))
            return entry;
    }
    return NULL;
}

static void add_to(struct stream *stream, struct buffer_entry *entry,
                   const struct ended_wait *wait) {
    uint64_t *details = buffer_entry_details(entry);
    details[FORMAT_WAIT_COUNT]++;
    details[FORMAT_WAIT_LONGEST] = MAX(details[FORMAT_WAIT_LONGEST], (uint64_t)wait->length_ns);
    entry->weight += (uint64_t)wait->unwritten_ns;
    stream->buffered += (uint64_t)wait->unwritten_ns;
}

/* Without time for a walk, the same call at the same depth is taken to have the same callers. */
static bool must_guess(const struct wait_tally *tally, const struct ended_wait *wait) {
    return tally->last != NULL && tally->walks_paid_ns > wait->end_ns + WALK_BURST_NS &&
           tally->last_registers.stack_pointer == wait->registers->stack_pointer &&
           tally->last_registers.program_counter == wait->registers->program_counter;
}

static struct buffer_entry *walk(struct wait_tally *tally, struct stream *stream,
                                 const struct ended_wait *wait) {
    const uint64_t details[FORMAT_WAIT_DETAILS] = {[FORMAT_WAIT_FLAGS] = FORMAT_WAIT_IS_EXACT};
    struct measure measure = {
        .state = FORMAT_STATE_OFF_CPU, .details = details, .detail_count = FORMAT_WAIT_DETAILS};
    measure_replace_leaf(&measure, &wait->leaf);
    ucontext_t context;
    arch_make_context(wait->registers, &context);
    struct buffer_entry *entry = recorder_draft(stream, &context, &measure);
    if (entry != NULL && entry->depth > FREE_DEPTH)
        tally->walks_paid_ns = MAX(tally->walks_paid_ns, wait->end_ns) +
                               (int64_t)(entry->depth - FREE_DEPTH) * NS_A_FRAME;
    return entry;
}

bool wait_tally_add(struct wait_tally *tally, struct stream *stream,
                    const struct ended_wait *wait) {
    /* A wait as long as a period keeps its own place in time. */
    if (wait->end_ns - tally->window_start_ns > WINDOW_NS ||
        (uint64_t)wait->length_ns >= stream->period)
        *tally = (struct wait_tally){.window_start_ns = wait->end_ns,
                                     .window_offset = stream->track->buffer->size,
                                     .walks_paid_ns = tally->walks_paid_ns};
    if (must_guess(tally, wait)) {
        buffer_entry_details(tally->last)[FORMAT_WAIT_FLAGS] = 0;
        add_to(stream, tally->last, wait);
        return true;
    }
    struct buffer_entry *draft = walk(tally, stream, wait);
    if (draft == NULL)
        return false;
    tally->last_registers = *wait->registers;
    tally->last = find_in_window(tally, stream, draft);
    if (tally->last == NULL) {
        recorder_commit(stream, draft, wait->end_ns, FORMAT_STATE_OFF_CPU, 0);
        tally->last = draft;
    }
    add_to(stream, tally->last, wait);
    return true;
}
