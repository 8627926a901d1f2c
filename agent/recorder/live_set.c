#include "agent/recorder/live_set.h"

#include "agent/base/notes.h"
#include "agent/recorder/journal.h"
#include "agent/recorder/live_mappings.h"
#include "agent/recorder/live_table.h"
#include "agent/recorder/recorder.h"

static void end_life(const struct live_block *block, int64_t now_ns) {
    journal_add_free(block, now_ns);
    origins_release(block->origin);
}

/* The set takes a reference of its own to the origin. */
static void begin_life(struct live_block *block, unsigned flags, int64_t now_ns) {
    block->id = journal_next_id();
    if ((flags & FORMAT_BLOCK_MAPPING) != 0 ? live_mappings_add(block) : live_table_add(block)) {
        block->origin->references++;
    } else {
        block->id = 0;
        NOTE_WARNING("The table of live blocks was full, so live and peak lack some. A larger "
                     "--alloc-interval avoids that.");
    }
    journal_add_block(block, flags, now_ns);
}

static void free_block(uintptr_t address, int64_t now_ns) {
    struct live_block block;
    if (live_table_remove(address, &block))
        end_life(&block, now_ns);
}

/* What is left keeps its share of the weight. */
static void keep_remainder(const struct live_block *whole, uintptr_t start, uintptr_t end,
                           int64_t now_ns) {
    if (start >= end)
        return;
    struct live_block part = *whole;
    part.address = start;
    part.size = end - start;
    size_t page = sys_page_size();
    part.weight =
        part.size + (whole->weight - whole->size) * (part.size / page) / (whole->size / page);
    begin_life(&part, FORMAT_BLOCK_MAPPING | FORMAT_BLOCK_REMAINDER, now_ns);
}

static bool unmap(uintptr_t start, uintptr_t end, int64_t before_ns, int64_t now_ns) {
    bool has_found = false;
    for (struct live_block mapping; live_mappings_remove(start, end, before_ns, &mapping);
         has_found = true) {
        journal_add_free(&mapping, now_ns);
        keep_remainder(&mapping, mapping.address, start, now_ns);
        keep_remainder(&mapping, end, mapping.address + mapping.size, now_ns);
        origins_release(mapping.origin);
    }
    return has_found;
}

static void add(const struct allocation *allocation, struct origin *origin) {
    int64_t now_ns = sys_monotonic_ns();
    /* What had this address was freed by a way that the hooks do not see. */
    if (allocation->is_mapping)
        unmap(allocation->address, allocation->address + allocation->size, INT64_MAX, now_ns);
    else
        free_block(allocation->address, now_ns);
    struct live_block block = {allocation->address, 0,      allocation->size,
                               allocation->weight,  now_ns, origin};
    begin_life(&block, allocation->is_mapping ? FORMAT_BLOCK_MAPPING : 0, now_ns);
    origins_release(origin);
}

void live_set_add(struct track *track, const ucontext_t *context,
                  const struct allocation *allocation) {
    _Alignas(struct buffer_entry) char memory[BUFFER_MAX_ENTRY_SIZE];
    struct buffer_entry *stack = (struct buffer_entry *)memory;
    recorder_walk_from_hook(track, context, stack);
    if (!journal_lock())
        return;
    struct writer_thread thread = track != NULL ? track_identity(track) : (struct writer_thread){0};
    struct origin *origin = origins_intern(&thread, stack);
    if (origin != NULL)
        add(allocation, origin);
    else
        NOTE_WARNING("Some allocations are missing: there was no memory to note them.");
    journal_unlock();
}

void live_set_free(uintptr_t address) {
    if (!journal_lock())
        return;
    free_block(address, sys_monotonic_ns());
    journal_unlock();
}

bool live_set_unmap(uintptr_t start, uintptr_t end, int64_t before_ns) {
    if (!journal_lock())
        return false;
    bool has_found = unmap(start, end, before_ns, sys_monotonic_ns());
    journal_unlock();
    return has_found;
}

bool live_set_move(uintptr_t address, uintptr_t new_address) {
    if (!journal_lock())
        return false;
    struct live_block block;
    bool is_found = live_table_remove(address, &block);
    if (is_found) {
        free_block(new_address, sys_monotonic_ns());
        block.address = new_address;
        live_table_add(&block);
    }
    journal_unlock();
    return is_found;
}
