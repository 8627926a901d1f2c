#include "agent/recorder/journal.h"

#include "agent/base/installed.h"
#include "agent/base/lock.h"
#include "agent/base/notes.h"
#include "agent/recorder/live_mappings.h"
#include "agent/recorder/live_table.h"
#include "agent/recorder/recording.h"
#include "agent/recorder/rotation.h"

/* Only the part up to the first two marks is usually touched, but mlockall counts all of it. */
enum { DUE_COUNT = 1024, URGENT_COUNT = 2048, CAPACITY = 8192 };
enum { SPINS_FOR_LOCK = 2000, PIECE_TIME_FOR_EACH_RESTATEMENT = 50 };

/* With the 40 ms between a thread's signals, a kill loses less than 100 ms. */
#define DUE_AGE_NS (50 * NS_PER_MS)

/* A thread may fall asleep where the agent cannot see it, and get no further signal. So a change of
 * this part of the live bytes is written at once, as far as a limit on such writes allows. */
enum { NOTABLE_CHANGE_DIVISOR = 64, PROMPT_WRITES_IN_A_BURST = 400 };
enum { LARGE_CHANGE_BYTES = 8 << 20 }; /* this is written at once whatever the limit */
#define PROMPT_WRITE_INTERVAL_NS (5 * NS_PER_MS)

enum entry_kind { ENTRY_BLOCK, ENTRY_FREE, ENTRY_MEMORY };

struct entry {
    enum entry_kind kind;
    unsigned flags;
    int64_t time_ns;
    union {
        struct live_block block;
        struct {
            uint64_t resident;
            uint64_t anonymous;
        };
    };
};

static struct {
    struct lock lock;
    struct entry *entries;
    _Atomic size_t count;
    _Atomic int64_t oldest_ns;
    unsigned event;
    uint64_t period;
    uint64_t last_id;
    uint64_t last_written_id;
    uint64_t piece;
    bool has_lost_entries;
    _Atomic int64_t live_bytes;
    _Atomic int64_t written_live_bytes;
    _Atomic int64_t prompt_writes_paid_ns; /* the limit has earned those so far by this time */
} journal;

void journal_begin_process(unsigned event, uint64_t period) {
    struct entry *entries = journal.entries;
    live_table_forget_all();
    live_mappings_forget_all();
    origins_forget_all();
    journal = (__typeof__(journal)){
        .entries = entries != NULL ? entries : sys_map(CAPACITY * sizeof *entries),
        .event = event,
        .period = period,
    };
}

void journal_warn_of_missed_calls(void) {
    NOTE_WARNING("Some allocations and frees were missed, as a write took seconds or memory ran "
                 "out. The live heap may show blocks that were freed.");
}

bool journal_lock(void) {
    if (journal.entries == NULL)
        return false;
    for (int spin = 0; spin < SPINS_FOR_LOCK; spin++)
        if (!journal.lock.is_held && lock_try(&journal.lock))
            return true;
    if (!agent_tracks_process())
        return false;
    if (lock_wait(&journal.lock, &(struct deadline){0}))
        return true;
    journal_warn_of_missed_calls();
    return false;
}

void journal_unlock(void) {
    lock_release(&journal.lock);
}

/* NULL if it is full. The live set is then restated, so that no lost free becomes a leak. */
static struct entry *append(enum entry_kind kind, int64_t time_ns) {
    if (journal.count == CAPACITY) {
        journal.has_lost_entries = true;
        return NULL;
    }
    if (journal.count == 0)
        journal.oldest_ns = time_ns;
    struct entry *entry = &journal.entries[journal.count++];
    entry->kind = kind;
    entry->time_ns = time_ns;
    return entry;
}

uint64_t journal_next_id(void) {
    return ++journal.last_id;
}

void journal_add_block(const struct live_block *block, unsigned flags, int64_t time_ns) {
    if (block->id != 0)
        journal.live_bytes += (int64_t)block->weight;
    struct entry *entry = append(ENTRY_BLOCK, time_ns);
    if (entry == NULL)
        return;
    entry->flags = flags;
    entry->block = *block;
    block->origin->references++;
}

void journal_add_free(const struct live_block *block, int64_t time_ns) {
    journal.live_bytes -= (int64_t)block->weight;
    struct entry *entry = append(ENTRY_FREE, time_ns);
    if (entry != NULL)
        entry->block.id = block->id;
}

void journal_add_memory(int64_t time_ns, uint64_t resident, uint64_t anonymous) {
    struct entry *entry = append(ENTRY_MEMORY, time_ns);
    if (entry == NULL)
        return;
    entry->resident = resident;
    entry->anonymous = anonymous;
}

int64_t journal_live_bytes(void) {
    return journal.live_bytes;
}

bool journal_is_empty(void) {
    return journal.count == 0;
}

bool journal_is_urgent(void) {
    return journal.count >= URGENT_COUNT;
}

static int64_t unwritten_change(void) {
    int64_t change = journal.live_bytes - journal.written_live_bytes;
    return MAX(change, -change);
}

static bool has_changed_notably(void) {
    return unwritten_change() > journal.written_live_bytes / NOTABLE_CHANGE_DIVISOR;
}

static int64_t earliest_prompt_write_ns(void) {
    return journal.prompt_writes_paid_ns - PROMPT_WRITES_IN_A_BURST * PROMPT_WRITE_INTERVAL_NS;
}

bool journal_is_due(int64_t now_ns) {
    return journal.count > 0 &&
           (journal.count >= DUE_COUNT || unwritten_change() >= LARGE_CHANGE_BYTES ||
            now_ns - journal.oldest_ns >= DUE_AGE_NS ||
            (has_changed_notably() && now_ns >= earliest_prompt_write_ns()));
}

/* Where one drain has got to. */
struct draining {
    struct writer *writer;
    uint64_t thread_serial; /* that was put last */
    int64_t start_ns;
};

static void put_block(struct draining *draining, const struct live_block *block, unsigned flags,
                      int64_t time_ns) {
    const struct buffer_entry *stack = origin_stack(block->origin);
    if (block->origin->thread.serial != draining->thread_serial) {
        struct writer_thread thread = block->origin->thread;
        thread.event = journal.event;
        thread.period = journal.period;
        writer_put_thread(draining->writer, &thread);
        draining->thread_serial = thread.serial;
    }
    const uint64_t details[] = {block->id, block->size, flags, recording_time_us(block->time_ns)};
    bool is_new = (flags & (FORMAT_BLOCK_RESTATED | FORMAT_BLOCK_REMAINDER)) == 0;
    writer_put_sample(draining->writer, &(struct writer_sample){
                                            .time_us = recording_time_us(time_ns),
                                            .weight = block->weight,
                                            .stop = stack->stop,
                                            .frames = stack->frames,
                                            .depth = stack->depth,
                                            .labels = (const char *)(stack->frames + stack->depth),
                                            .labels_size = stack->labels_size,
                                            .details = details,
                                            .detail_count = !is_new      ? 4
                                                            : flags != 0 ? 3
                                                                         : 2,
                                        });
}

static void put_entry(struct draining *draining, const struct entry *entry) {
    uint64_t time_us = recording_time_us(entry->time_ns);
    if (entry->kind == ENTRY_BLOCK) {
        put_block(draining, &entry->block, entry->flags, entry->time_ns);
        origins_release(entry->block.origin);
    } else if (entry->kind == ENTRY_FREE) {
        writer_put_numbers(draining->writer, FORMAT_RECORD_FREE,
                           (const uint64_t[]){entry->block.id, time_us}, 2);
    } else {
        writer_put_numbers(draining->writer, FORMAT_RECORD_MEMORY,
                           (const uint64_t[]){time_us, entry->resident, entry->anonymous}, 3);
    }
}

static uint64_t restate_each(struct draining *draining, const struct live_block *(*next)(size_t *),
                             unsigned flags) {
    uint64_t count = 0;
    size_t cursor = 0;
    for (const struct live_block *block; (block = next(&cursor)) != NULL; count++)
        put_block(draining, block, flags | FORMAT_BLOCK_RESTATED, draining->start_ns);
    return count;
}

/* A piece that is small beside the live set would be full at once, so the next one has to wait. */
static void restate_live_set(struct draining *draining) {
    uint64_t count = restate_each(draining, live_table_next, 0) +
                     restate_each(draining, live_mappings_next, FORMAT_BLOCK_MAPPING);
    writer_put_numbers(
        draining->writer, FORMAT_RECORD_LIVE_SET,
        (const uint64_t[]){recording_time_us(draining->start_ns), journal.last_id, count}, 3);
    rotation_postpone(PIECE_TIME_FOR_EACH_RESTATEMENT * (sys_monotonic_ns() - draining->start_ns));
}

void journal_drain(struct writer *writer) {
    bool is_new_piece = journal.last_written_id > 0 && journal.piece != rotation_piece();
    if ((journal_is_empty() && !is_new_piece) || !journal_lock())
        return;
    struct draining draining = {writer, UINT64_MAX, sys_monotonic_ns()};
    for (size_t i = 0; i < journal.count; i++)
        put_entry(&draining, &journal.entries[i]);
    if (journal.has_lost_entries)
        NOTE_WARNING("Some allocations are missing from alloc and peak, as they could not be "
                     "written in time. The live heap is whole.");
    if (is_new_piece || journal.has_lost_entries)
        restate_live_set(&draining);
    writer_flush(writer);
    if (has_changed_notably() && draining.start_ns >= earliest_prompt_write_ns())
        journal.prompt_writes_paid_ns =
            MAX(journal.prompt_writes_paid_ns, draining.start_ns) + PROMPT_WRITE_INTERVAL_NS;
    journal.written_live_bytes = journal.live_bytes;
    journal.last_written_id = journal.last_id;
    journal.piece = rotation_piece();
    journal.has_lost_entries = false;
    journal.count = 0;
    journal_unlock();
}
