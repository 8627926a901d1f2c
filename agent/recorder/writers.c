#include "agent/recorder/writers.h"

#include "agent/base/lock.h"
#include "agent/base/notes.h"
#include "agent/code/module_files.h"
#include "agent/recorder/output.h"
#include "agent/recorder/recording.h"
#include "agent/recorder/rotation.h"
#include "agent/runtimes/script_codes.h"
#include "agent/runtimes/scripts.h"

enum { WRITER_COUNT = 6, MAIN_WRITER_STACKS = 1 << 16, SPARE_WRITER_STACKS = 1 << 12 };

#define EPOCH_NS (120 * NS_PER_SECOND)

static struct {
    _Atomic uint32_t next_epoch;
    struct slot {
        struct lock lock;
        struct writer *writer;
        int64_t epoch_end_ns;
    } slots[WRITER_COUNT];
} writers;

static uint32_t next_epoch(void) {
    return writers.next_epoch++;
}

static const struct writer_source surroundings = {
    .process = &recording.process,
    .next_epoch = next_epoch,
    .module = module_files_get_for_writing,
    .note = notes_get,
    .emit = output_write,
    .runtime = scripts_runtime,
    .script_code = script_codes_get,
};

static uint32_t stacks_of(const struct slot *slot) {
    return slot == writers.slots ? MAIN_WRITER_STACKS : SPARE_WRITER_STACKS;
}

void writers_begin_process(void) {
    for (struct slot *slot = writers.slots; slot < writers.slots + WRITER_COUNT; slot++) {
        if (slot->writer != NULL)
            SYS(SYS_munmap, slot->writer, writer_memory_size(stacks_of(slot)));
        *slot = (struct slot){0};
    }
    writers.next_epoch = 0;
}

static void release_others(const struct slot *kept, size_t count) {
    for (struct slot *slot = writers.slots; slot < writers.slots + count; slot++)
        if (slot != kept)
            lock_release(&slot->lock);
}

/* No epoch may span two files, so this needs every writer. If one is busy, a later drain does it.
 */
static void rotate(struct slot *held, int64_t now_ns) {
    size_t locked = 0;
    while (locked < WRITER_COUNT &&
           (&writers.slots[locked] == held || lock_try(&writers.slots[locked].lock)))
        locked++;
    int next_piece = locked == WRITER_COUNT ? rotation_open_next() : -1;
    if (next_piece >= 0) {
        if (output_has_written())
            writer_put_end(held->writer, FORMAT_END_ROTATED, recording_time_us(now_ns));
        for (size_t i = 0; i < WRITER_COUNT; i++)
            if (writers.slots[i].writer != NULL)
                writer_end_epoch(writers.slots[i].writer);
        rotation_switch_to(next_piece);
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
        slot->writer = writer_create(memory, stacks_of(slot), &surroundings);
    }
    if (now_ns >= slot->epoch_end_ns) {
        writer_end_epoch(slot->writer);
        slot->epoch_end_ns = now_ns + EPOCH_NS;
    }
    if (rotation_is_due())
        rotate(slot, now_ns);
    return true;
}

struct writer *writers_try(bool takes_spare, int64_t now_ns) {
    size_t count = takes_spare ? WRITER_COUNT : 1;
    for (struct slot *slot = writers.slots; slot < writers.slots + count; slot++) {
        if (!lock_try(&slot->lock))
            continue;
        if (prepare(slot, now_ns))
            return slot->writer;
        lock_release(&slot->lock);
    }
    return NULL;
}

struct writer *writers_acquire(void) {
    struct deadline deadline = {0};
    struct writer *writer;
    while ((writer = writers_try(true, sys_monotonic_ns())) == NULL)
        if (output_has_failed() || !deadline_nap(&deadline))
            break;
    return writer;
}

void writers_release(struct writer *writer) {
    writer_flush(writer);
    struct slot *slot = writers.slots;
    while (slot->writer != writer)
        slot++;
    lock_release(&slot->lock);
}

void writers_exclude(void (*function)(void *), void *argument) {
    struct deadline deadline = {0};
    size_t locked = 0;
    while (locked < WRITER_COUNT && lock_wait(&writers.slots[locked].lock, &deadline))
        locked++;
    function(argument);
    release_others(NULL, locked);
}
