/* One writer serves all threads, so that they share a stack table. A thread that finds it busy
 * just goes on, and tries again at its next sample. Only one that cannot put it off takes a spare
 * writer, which has a small table and an epoch of its own. */
#include "agent/recorder/drain.h"

#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/code/module_files.h"
#include "agent/code/modules.h"
#include "agent/host/host_action.h"
#include "agent/recorder/output.h"
#include "agent/sources/hrtimer.h"
#include "agent/thread.h"

enum { WRITER_COUNT = 6, MAIN_WRITER_STACKS = 1 << 16, SPARE_WRITER_STACKS = 1 << 12 };
enum { SWEEPS_FOR_PROCESS = 4 }; /* how seldom the time of unseen threads is looked for */

/* A kill may lose 100 ms of a thread, including the part that no sample has seen yet. */
#define DUE_SAMPLED_NS (80 * NS_PER_MS)
#define GO_DUE_SAMPLED_NS (10 * NS_PER_MS)
#define URGENT_SAMPLED_NS (88 * NS_PER_MS)
#define MISSED_TICKS_NS \
    (20 * NS_PER_MS) /* on a shared CPU the tick can miss a thread for so long */
#define STALE_NS NS_PER_SECOND
#define LONG_SLEEP_NS (2 * NS_PER_SECOND)
#define EPOCH_NS (120 * NS_PER_SECOND)

static struct {
    _Atomic uint32_t next_epoch;
    _Atomic int64_t next_sweep_ns;
    _Atomic unsigned sweep_count;
    struct slot {
        struct lock lock;
        struct writer *writer;
        int64_t epoch_end_ns;
    } slots[WRITER_COUNT];
} drain;

static uint32_t next_epoch(void) {
    return drain.next_epoch++;
}

static const struct writer_source source = {
    .process = &agent.process,
    .next_epoch = next_epoch,
    .module = module_files_get,
    .note = notes_get,
    .emit = output_write,
};

static uint32_t stacks_of(const struct slot *slot) {
    return slot == drain.slots ? MAIN_WRITER_STACKS : SPARE_WRITER_STACKS;
}

static uint64_t recording_time_us(int64_t monotonic_ns) {
    return (uint64_t)MAX(0, monotonic_ns - (int64_t)agent.process.monotonic_ns) / NS_PER_US;
}

void drain_begin_process(void) {
    for (struct slot *slot = drain.slots; slot < drain.slots + WRITER_COUNT; slot++) {
        if (slot->writer != NULL)
            SYS(SYS_munmap, slot->writer, writer_memory_size(stacks_of(slot)));
        *slot = (struct slot){0};
    }
    drain.next_epoch = 0;
}

static void release_others(const struct slot *kept, size_t count) {
    for (struct slot *slot = drain.slots; slot < drain.slots + count; slot++)
        if (slot != kept)
            lock_release(&slot->lock);
}

/* No epoch may span two files, so this needs every writer. If one is busy, a later drain does it.
 */
static void rotate(struct slot *held, int64_t now_ns) {
    size_t locked = 0;
    while (locked < WRITER_COUNT &&
           (&drain.slots[locked] == held || lock_try(&drain.slots[locked].lock)))
        locked++;
    int next_piece = locked == WRITER_COUNT ? output_open_next_piece() : -1;
    if (next_piece >= 0) {
        if (output_has_written())
            writer_put_end(held->writer, FORMAT_END_ROTATED, recording_time_us(now_ns));
        for (size_t i = 0; i < WRITER_COUNT; i++)
            if (drain.slots[i].writer != NULL)
                writer_end_epoch(drain.slots[i].writer);
        output_switch_to(next_piece);
    }
    release_others(held, locked);
}

static bool prepare(struct slot *slot, int64_t now_ns) {
    if (slot->writer == NULL) {
        void *memory = sys_map(writer_memory_size(stacks_of(slot)));
        if (memory == NULL) {
            output_fail("Out of memory");
            return false;
        }
        slot->writer = writer_create(memory, stacks_of(slot), &source);
    }
    if (now_ns >= slot->epoch_end_ns) {
        writer_end_epoch(slot->writer);
        slot->epoch_end_ns = now_ns + EPOCH_NS;
    }
    if (output_piece_is_finished())
        rotate(slot, now_ns);
    return true;
}

static struct slot *try_acquire(size_t slot_count, int64_t now_ns) {
    for (struct slot *slot = drain.slots; slot < drain.slots + slot_count; slot++) {
        if (!lock_try(&slot->lock))
            continue;
        if (prepare(slot, now_ns))
            return slot;
        lock_release(&slot->lock);
    }
    return NULL;
}

static struct slot *acquire(void) {
    struct patience patience = {0};
    struct slot *slot;
    while ((slot = try_acquire(WRITER_COUNT, sys_monotonic_ns())) == NULL)
        if (output_has_failed() || !patience_wait(&patience))
            break;
    return slot;
}

static void release(struct slot *slot) {
    writer_flush(slot->writer);
    lock_release(&slot->lock);
}

/* A wrapper that only passed a call on is no part of the program's stack. Where the time is the
 * agent's own, its outermost frame stays, and names what the program called. */
static size_t drop_agent_frames(uint64_t *frames, size_t depth) {
    uint32_t agent_module = modules_agent_id();
    size_t kept = 0;
    while (kept < depth && writer_frame_module(frames[kept]) != agent_module)
        kept++;
    bool is_innermost = kept == 0 || writer_frame_module(frames[kept - 1]) == FORMAT_MODULE_KERNEL;
    for (size_t i = kept; i < depth; i++) {
        if (writer_frame_module(frames[i]) != agent_module) {
            is_innermost = false;
            frames[kept++] = frames[i];
        } else if (is_innermost &&
                   (i + 1 == depth || writer_frame_module(frames[i + 1]) != agent_module)) {
            frames[kept++] = frames[i];
        }
    }
    return kept;
}

static void put_thread(struct writer *writer, struct thread *thread, int64_t now_ns) {
    struct buffer *buffer = &thread->buffer;
    if (thread == thread_self)
        SYS(SYS_prctl, PR_GET_NAME, thread->identity.name);
    writer_put_thread(writer, &thread->identity);
    for (size_t offset = 0; offset < buffer->size;) {
        struct buffer_entry *entry = buffer_entry_at(buffer, offset);
        offset += buffer_entry_size(entry);
        thread->ledger.written += entry->weight;
        writer_put_sample(writer, &(struct writer_sample){
                                      .time_us = recording_time_us(entry->time_ns),
                                      .weight = entry->weight,
                                      .state = entry->state,
                                      .stop = entry->stop,
                                      .frames = entry->frames,
                                      .depth = drop_agent_frames(entry->frames, entry->depth),
                                      .labels = (const char *)(entry->frames + entry->depth),
                                      .labels_size = entry->labels_size,
                                  });
    }
    buffer_clear(buffer);
    ledger_put_thread(writer, thread, recording_time_us(now_ns));
}

/* A sleeping thread gets no signal, so whoever is writing anyway takes its samples along. */
static void sweep(struct writer *writer, int64_t now_ns) {
    drain.next_sweep_ns = now_ns + STALE_NS / 2;
    FOR_EACH_THREAD(thread) {
        int64_t oldest_ns = thread->buffer.oldest_ns;
        bool is_stale = oldest_ns != 0 && now_ns - oldest_ns >= STALE_NS / 2;
        bool is_overdue = hrtimer_is_overdue(thread, now_ns - LONG_SLEEP_NS);
        if ((!is_stale && !is_overdue) || !lock_try(&thread->lock))
            continue;
        if (thread->is_live && is_overdue)
            hrtimer_charge_sleep(thread, now_ns);
        if (thread->is_live && thread->buffer.size > 0) {
            ledger_fill_first(thread);
            put_thread(writer, thread, now_ns);
        }
        lock_release(&thread->lock);
    }
    if (++drain.sweep_count % SWEEPS_FOR_PROCESS == 0)
        ledger_put_process(writer, recording_time_us(now_ns));
}

/* What a kill would lose just before the thread's next sample. */
static uint64_t time_at_risk_ns(const struct thread *thread) {
    if (agent.process.unit != FORMAT_UNIT_NANOSECONDS)
        return 0;
    bool may_be_late = thread->identity.clock == FORMAT_CLOCK_TIMER && !host_action_is_go();
    return thread->buffer.sampled_ns + thread->identity.period +
           (may_be_late ? MISSED_TICKS_NS : 0);
}

static bool holds_enough(const struct thread *thread, int64_t now_ns) {
    const struct buffer *buffer = &thread->buffer;
    /* Weights of other events say nothing about time. */
    int64_t max_age_ns = agent.process.unit == FORMAT_UNIT_EVENTS ? DUE_SAMPLED_NS : STALE_NS;
    /* Go exits by a raw system call, so there is no last flush. */
    uint64_t due_ns = host_action_is_go() ? GO_DUE_SAMPLED_NS : DUE_SAMPLED_NS;
    return buffer->size >= BUFFER_DUE_SIZE || time_at_risk_ns(thread) >= due_ns ||
           now_ns - buffer->oldest_ns >= max_age_ns;
}

bool drain_is_due(const struct thread *thread, int64_t now_ns) {
    return thread->buffer.size > 0 && (!output_has_written() || holds_enough(thread, now_ns));
}

void drain_try(struct thread *thread, int64_t now_ns) {
    bool is_urgent =
        thread->buffer.size >= BUFFER_URGENT_SIZE || time_at_risk_ns(thread) >= URGENT_SAMPLED_NS;
    struct slot *slot = try_acquire(is_urgent ? WRITER_COUNT : 1, now_ns);
    if (slot == NULL)
        return;
    if (holds_enough(thread, now_ns))
        put_thread(slot->writer, thread, now_ns);
    else /* a process that is killed young must at least be known to be missing */
        writer_put_process(slot->writer);
    if (now_ns >= drain.next_sweep_ns)
        sweep(slot->writer, now_ns);
    release(slot);
}

void drain_process_record(void) {
    struct slot *slot = acquire();
    if (slot == NULL)
        return;
    writer_put_process(slot->writer);
    if (agent.phase != AGENT_SAMPLING)
        writer_put_end(slot->writer, FORMAT_END_STOPPED, 0);
    release(slot);
}

void drain_ending_thread(struct thread *thread) {
    int64_t now_ns = sys_monotonic_ns();
    clock_settle(thread, now_ns);
    struct slot *slot = acquire();
    if (slot == NULL)
        return;
    put_thread(slot->writer, thread, now_ns);
    release(slot);
}

static void put_every_thread(struct writer *writer, bool settles) {
    struct patience patience = {0};
    FOR_EACH_THREAD(thread) {
        if (!lock_wait(&thread->lock, &patience)) {
            NOTE_WARNING("A thread did not give up its last samples in time. They are counted as "
                         "unsampled.");
            continue;
        }
        int64_t now_ns = sys_monotonic_ns();
        if (thread->is_live) {
            if (settles)
                clock_settle(thread, now_ns);
            else
                hrtimer_charge_sleep(thread, now_ns);
            put_thread(writer, thread, now_ns);
        }
        lock_release(&thread->lock);
    }
}

void drain_all(void) {
    struct slot *slot = acquire();
    if (slot == NULL)
        return;
    put_every_thread(slot->writer, false);
    release(slot);
}

void drain_and_end(enum format_end reason) {
    struct slot *slot = acquire();
    if (slot == NULL)
        return;
    put_every_thread(slot->writer, true);
    uint64_t time_us = recording_time_us(sys_monotonic_ns());
    ledger_put_process(slot->writer, time_us);
    writer_put_end(slot->writer, reason, time_us);
    release(slot);
}

void drain_exclude_writers(void (*function)(void *), void *argument) {
    struct patience patience = {0};
    size_t locked = 0;
    while (locked < WRITER_COUNT && lock_wait(&drain.slots[locked].lock, &patience))
        locked++;
    function(argument);
    release_others(NULL, locked);
}
