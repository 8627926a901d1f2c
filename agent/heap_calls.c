#include "agent/heap_calls.h"

#include "agent/agent.h"
#include "agent/base/installed.h"
#include "agent/flush.h"
#include "agent/recorder/journal.h"
#include "agent/recorder/live_mappings.h"
#include "agent/recorder/live_set.h"
#include "agent/sources/heap/resident.h"

/* One change of the live set, on its way to the agent's stack. */
struct change {
    bool (*make)(const struct change *change);
    uintptr_t from;
    uintptr_t to;
    int64_t before_ns;
    const struct allocation *allocation;
    struct arch_registers registers;
    bool result;
};

static void make_and_flush(void *argument) {
    struct change *change = argument;
    change->result = change->make(change);
    int64_t now_ns = sys_monotonic_ns();
    if (!journal_is_due(now_ns) || agent.is_ending || !agent_tracks_process())
        return;
    if (agent_is_sampling())
        resident_note_if_due(now_ns);
    flush_journal(journal_is_urgent());
}

/* Frees count while sampling is stopped too: a block that is freed then is no leak. */
static bool run(struct change *change) {
    if (agent.phase == AGENT_OFF || agent_stack.is_in_use)
        return false;
    if (!agent_stack_call_or_borrow(make_and_flush, change))
        journal_warn_of_missed_calls();
    return change->result;
}

static bool add(const struct change *change) {
    ucontext_t context;
    arch_make_context(&change->registers, &context);
    live_set_add(thread_self() != NULL ? &thread_self()->track : NULL, &context,
                 change->allocation);
    return true;
}

static void note(struct allocation allocation, void *caller) {
    if (!heap_sampling_weigh(allocation.size, caller, &allocation.weight) ||
        allocation.address == 0 || !agent_is_sampling())
        return;
    struct change change = {add, .allocation = &allocation};
    ARCH_CAPTURE_REGISTERS(&change.registers);
    run(&change);
}

void heap_note_block(void *block, size_t size, void *caller) {
    note((struct allocation){.address = (uintptr_t)block, .size = size}, caller);
}

static bool free_block(const struct change *change) {
    live_set_free(change->from);
    return true;
}

void heap_note_free(void *block) {
    if (live_table_likely_holds((uintptr_t)block))
        run(&(struct change){free_block, .from = (uintptr_t)block});
}

static bool move_block(const struct change *change) {
    return live_set_move(change->from, change->to);
}

/* The caller's own variable is at an address that no block can have. */
void heap_begin_resize(struct heap_resize *resize, void *block) {
    bool is_set_aside =
        live_table_likely_holds((uintptr_t)block) &&
        run(&(struct change){move_block, .from = (uintptr_t)block, .to = (uintptr_t)resize});
    resize->address = is_set_aside ? (uintptr_t)block : 0;
}

void heap_end_resize(struct heap_resize *resize, bool was_freed) {
    if (resize->address != 0)
        run(&(struct change){was_freed ? free_block : move_block, .from = (uintptr_t)resize,
                             .to = resize->address});
}

static size_t whole_pages(size_t size) {
    return (size + sys_page_size() - 1) & ~(sys_page_size() - 1);
}

void heap_note_mapping(void *start, size_t size, void *caller) {
    if (agent_is_installed() && !heap_skips(whole_pages(size)))
        note((struct allocation){(uintptr_t)start, whole_pages(size), .is_mapping = true}, caller);
}

static bool unmap(const struct change *change) {
    return live_set_unmap(change->from, change->to, change->before_ns);
}

/* The kernel refuses a range that is empty, is not aligned, or wraps around. */
bool heap_note_earlier_unmapping(void *start, size_t size, int64_t before_ns) {
    if (!live_mappings_exist())
        return false;
    struct change change = {unmap, .from = (uintptr_t)start,
                            .to = (uintptr_t)start + whole_pages(size), .before_ns = before_ns};
    return change.from % sys_page_size() == 0 && change.to > change.from && run(&change);
}

void heap_note_unmapping(void *start, size_t size) {
    heap_note_earlier_unmapping(start, size, INT64_MAX);
}

static void write_before_wait(void *reads_resident) {
    if (agent.phase == AGENT_OFF || agent.is_ending || !agent_tracks_process())
        return;
    if (*(bool *)reads_resident)
        resident_note(sys_monotonic_ns());
    flush_journal(false);
}

void heap_before_wait(void) {
    if (agent_stack.is_in_use)
        return;
    bool reads_resident = agent_is_sampling() && resident_is_due_before_wait(sys_monotonic_ns());
    if (reads_resident || !journal_is_empty())
        agent_stack_call_or_borrow(write_before_wait, &reads_resident);
}
