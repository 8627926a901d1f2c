/* Finds each frame's module and rule, and runs through the rules that are cached. */
#include "unwind/generated.h"
#include "unwind/rule_learn.h"
#include "unwind/setup.h"
#include "unwind/walk.h"

#define ADDRESS_MASK ((UINT64_C(1) << UNWIND_FRAME_MODULE_SHIFT) - 1)

static const struct unwind_module *find_module(struct walk *walk, uintptr_t address, bool guessed) {
    for (unsigned i = 0; i < walk->modules_found && i < REMEMBERED_MODULES; i++)
        if (range_holds(walk->modules[i].code, address))
            return &walk->modules[i];
    struct unwind_module module;
    if (!walk->memory.space->find_module(address, guessed, &module))
        return NULL;
    struct unwind_module *kept = &walk->modules[walk->modules_found++ % REMEMBERED_MODULES];
    *kept = module;
    return kept;
}

static unwind_frame make_frame(const struct unwind_module *module, uintptr_t pc, bool exact) {
    unwind_frame frame = exact ? UNWIND_FRAME_EXACT : 0;
    if (module == NULL)
        return frame | (pc & ADDRESS_MASK);
    return frame | (unwind_frame)module->id << UNWIND_FRAME_MODULE_SHIFT |
           ((pc - module->bias) & ADDRESS_MASK);
}

/* Sets the place's rule and slot. Returns false if it is checked, and no call can have led here. */
static bool find_rule(const struct walk *walk, struct place *place, bool is_checked) {
    const struct unwind_space *space = walk->memory.space;
    uintptr_t pc = walk->registers.pc;
    bool exact = walk->registers.exact;
    unwind_frame key = make_frame(place->module, pc, exact);
    if (exact && rule_cache_find_range(key, &place->rule))
        return true;
    place->slot = rule_hint(walk->place.rule);
    if (!rule_cache_read(place->slot, key, &place->rule))
        place->slot = rule_cache_find(key, &place->rule);
    if (place->slot == 0) {
        struct unwind_range reach;
        place->rule = rule_learn(space, place->module, pc, exact, &reach);
        if (exact && range_holds(reach, pc) &&
            rule_cache_add_range(key, place->rule, pc - reach.start, reach.end - 1 - pc))
            return true;
    }
    if (is_checked && rule_arrival(place->rule) == ARRIVAL_UNTESTED) {
        place->rule = rule_test_arrival(space, place->module, pc, place->rule);
        place->slot = 0;
    }
    if (place->slot == 0)
        place->slot = rule_cache_add(key, place->rule);
    return !is_checked || rule_arrival(place->rule) != ARRIVAL_IMPLAUSIBLE;
}

bool walk_locate(struct walk *walk, bool guessed) {
    const struct unwind_space *space = walk->memory.space;
    uintptr_t pc = walk->registers.pc;
    bool exact = walk->registers.exact;
    if (!exact &&
        (pc < SMALLEST_PAGE || pc > ADDRESS_MASK || memory_view_holds(&walk->memory.direct, pc)))
        return false;
    struct place place = {
        .module = find_module(walk, step_table_address(&walk->registers), guessed),
        .rule = rule_of_kind(RULE_NO_TABLE),
    };
    if (place.module != NULL) {
        if (!find_rule(walk, &place, guessed && unwind_known.mode != UNWIND_FP))
            return false;
        rule_cache_link(walk->place.slot, walk->place.rule, place.slot);
    } else if (pc % SMALLEST_PAGE == 0 && arch_is_signal_trampoline(space, pc, false)) {
        /* qemu-user keeps the trampoline on a page of its own. */
        place.rule = rule_of_kind(RULE_SIGNAL);
    } else if (unwind_known.mode != UNWIND_FP) {
        place.rule = generated_rule(space, step_table_address(&walk->registers));
    }
    walk->place = place;
    return true;
}

void walk_write_frame(struct walk *walk) {
    enum rule_kind kind = rule_kind(walk->place.rule);
    /* No call led to these, so the byte before them belongs to another function. */
    bool exact = walk->registers.exact || kind == RULE_SIGNAL || kind == RULE_COROUTINE ||
                 kind == RULE_PLANTED;
    if (walk->stack_pointers != NULL)
        walk->stack_pointers[walk->depth] = walk->registers.value[ARCH_SP];
    walk->frames[walk->depth++] = make_frame(walk->place.module, walk->registers.pc, exact);
}

/* The hot loop. It stops before any step that it cannot finish. */
static inline __attribute__((always_inline)) void
follow_in_view(struct walk *walk, struct memory_view view, bool is_placing) {
    const struct unwind_module *module = walk->place.module;
    const uintptr_t to_frame = walk_frame_offset(module);
    const uintptr_t first_return = module->code.start + 1;
    const uintptr_t code_size = module->code.end - module->code.start;
    unwind_frame *next = walk->frames + walk->depth;
    unwind_frame *const end = walk->frames + walk->capacity;
    uintptr_t sp = walk->registers.value[ARCH_SP];
    uintptr_t fp = walk->registers.value[ARCH_FP];
    unwind_rule rule = walk->place.rule;
    rule_slot slot = walk->place.slot;

    while (next != end && rule_is_plain(rule)) {
        uintptr_t base = (rule_counts_from_fp(rule) ? fp : sp) + rule_base_offset(rule);
        uintptr_t return_at = base - (ARCH_HAS_LINK_REGISTER ? rule_return_slot(rule) : WORD_SIZE);
        if (UNLIKELY(return_at < sp || return_at > view.end - WORD_SIZE))
            break;
        uintptr_t caller_fp = fp;
        if (rule_fp_slot(rule) != 0) {
            uintptr_t fp_at = base - rule_fp_slot(rule);
            if (UNLIKELY(fp_at < sp || (ARCH_HAS_LINK_REGISTER && fp_at > return_at)))
                break;
            caller_fp = memory_load(fp_at + view.shift);
        }
        uintptr_t pc = arch_strip(memory_load(return_at + view.shift));
        if (UNLIKELY(pc - first_return >= code_size))
            break;
        unwind_rule caller_rule = 0;
        rule_slot caller = rule_hint(rule);
        if (!rule_cache_read(caller, pc + to_frame, &caller_rule)) {
            caller = rule_cache_find(pc + to_frame, &caller_rule);
            if (caller == 0)
                break;
            rule_cache_link(slot, rule, caller);
        }
        if (is_placing)
            walk->stack_pointers[next - walk->frames] = base;
        *next++ = pc + to_frame;
        sp = base;
        fp = caller_fp;
        rule = caller_rule;
        slot = caller;
    }
    if (next == walk->frames + walk->depth)
        return;
    walk->place.rule = rule;
    walk->place.slot = slot;
    step_arrive(&walk->registers, next[-1] - to_frame, sp, fp);
    walk->depth = (size_t)(next - walk->frames) - 1;
    walk_write_frame(walk);
}

void walk_follow_cached_rules(struct walk *walk) {
    const struct memory *memory = &walk->memory;
    uintptr_t sp = walk->registers.value[ARCH_SP];
    if (walk->place.module == NULL || !rule_is_plain(walk->place.rule))
        return;
    bool is_placing = walk->stack_pointers != NULL;
    struct memory_view direct = {.end = memory->direct.end, .shift = 0};
    if (memory_view_holds(&memory->direct, sp) && !is_placing)
        follow_in_view(walk, direct, false);
    else if (memory_view_holds(&memory->direct, sp))
        follow_in_view(walk, direct, true);
    else if (memory_view_holds(&memory->copied, sp))
        follow_in_view(walk, memory->copied, is_placing);
}
