/* A walk alternates between two gears. walk_follow_cached_rules runs while frames stay in one
 * module, have plain cached rules and lie in memory at hand. Anything else takes one general step.
 *
 * Plain rules keep only the stack and frame pointers. In the rare walk that meets a frame which
 * needs another register, it starts again and applies each table row and each scan in full. */
#include "unwind/walk.h"

#include "unwind/fiber.h"
#include "unwind/generated.h"
#include "unwind/rule_learn.h"
#include "unwind/scan_step.h"
#include "unwind/table.h"

enum {
    /* Callers lie higher on the stack, except where a signal or a coroutine switched stacks. */
    MOST_STACK_SWITCHES = 8,
    MOST_SCANS = 4,
    MOST_RESCANS = 8,
    MOST_MISLED_FRAMES = 3,
    LARGEST_TRAMPOLINE_FRAME = 2 * WORD_SIZE,
};

struct unwind_known unwind_known;

bool walk_is_at_fiber_start(struct walk *walk) {
    size_t count =
        walk->modules_found < REMEMBERED_MODULES ? walk->modules_found : REMEMBERED_MODULES;
    return fiber_starts_here(&walk->memory, &walk->registers, walk->modules, count);
}

static enum step_result step_by_table(struct walk *walk) {
    const struct place *place = &walk->place;
    enum rule_kind kind = rule_kind(place->rule);
    if (kind == RULE_SIGNAL)
        return arch_step_signal(&walk->memory, &walk->registers) ? STEP_DONE : STEP_BAD_MEMORY;
    if (kind != RULE_ROW && !walk->keeps_all_registers)
        return step_by_rule(&walk->memory, place->rule, &walk->registers);
    enum step_result result = place->module != NULL
                                  ? table_step(&walk->memory, place->module, &walk->registers)
                                  : generated_step(&walk->memory, &walk->registers);
    if (result == STEP_NO_TABLE && kind != RULE_ROW) /* the rule came from a runtime */
        return step_by_rule(&walk->memory, place->rule, &walk->registers);
    /* The frame pointer counts as known from here on, so it must not be lost on the way. */
    if (result == STEP_DONE && !walk->keeps_all_registers &&
        (walk->registers.known & REGISTER_BIT(ARCH_FP)) == 0)
        return STEP_LOST_REGISTER;
    return result;
}

enum step_result walk_follow_table(struct walk *walk) {
    uintptr_t sp = walk->registers.value[ARCH_SP];
    bool may_have_no_frame = walk->registers.exact;
    enum step_result result = step_by_table(walk);
    if (result != STEP_DONE)
        return result;
    uintptr_t caller_sp = walk->registers.value[ARCH_SP];
    if ((caller_sp == sp && !may_have_no_frame) ||
        (caller_sp < sp && ++walk->stack_switches > MOST_STACK_SWITCHES))
        return STEP_BAD_FRAME;
    if (walk_locate(walk, false))
        return STEP_DONE;
    return walk->registers.pc == 0 && walk_is_at_fiber_start(walk) ? STEP_OUTERMOST
                                                                   : STEP_BAD_FRAME;
}

/* On aarch64 a frame record may lie anywhere in its frame, so following one gives only a lower
 * bound for sp. A caller whose rule counts from sp is then found through its own record. */
static bool repair_stack_pointer(struct walk *walk) {
    if (!ARCH_HAS_LINK_REGISTER || unwind_known.mode == UNWIND_FP)
        return true;
    unwind_rule rule = walk->place.rule;
    if (rule_kind(rule) != RULE_SP && rule_kind(rule) != RULE_SCANNED_SP)
        return rule_kind(rule) != RULE_ROW;
    uintptr_t sp = walk->registers.value[ARCH_FP] + rule_fp_slot(rule) - rule_base_offset(rule);
    if (rule_fp_slot(rule) == 0 || sp < walk->registers.value[ARCH_SP])
        return false;
    walk->registers.value[ARCH_SP] = sp;
    return true;
}

enum step_result walk_follow_frame_pointer(struct walk *walk) {
    enum step_result result = step_by_frame_pointer(&walk->memory, &walk->registers);
    if (result != STEP_DONE)
        return result;
    if (!walk_locate(walk, true) ||
        (unwind_known.mode != UNWIND_FP && rule_arrival(walk->place.rule) == ARRIVAL_BY_SCAN_ONLY))
        return STEP_BAD_FRAME;
    return repair_stack_pointer(walk) ? STEP_DONE : STEP_BAD_FRAME;
}

static bool follow_scanned_rule(struct walk *walk, unwind_rule rule) {
    if (rule_kind(rule) == RULE_NO_TABLE)
        return false;
    struct registers callee = walk->registers;
    if (step_by_rule(&walk->memory, rule, &walk->registers) == STEP_DONE &&
        walk->registers.value[ARCH_SP] >= callee.value[ARCH_SP] && walk_locate(walk, true))
        return true;
    walk->registers = callee;
    return false;
}

/* With -X perf, Python calls each function through its own copy of one trampoline. */
static bool follow_like_last_trampoline(struct walk *walk) {
    struct registers caller = walk->registers;
    return walk->trampoline_caller != 0 && !caller.exact &&
           step_by_rule(&walk->memory, walk->trampoline_rule, &caller) == STEP_DONE &&
           caller.pc == walk->trampoline_caller && follow_scanned_rule(walk, walk->trampoline_rule);
}

/* Generated code can change, so its rules are not cached and each scan costs a system call. Scans
 * get past prologues and frameless stubs, and end once the code shows a frame pointer. A
 * trampoline that a module has called does not count. */
static bool scan_generated_code(struct walk *walk) {
    if (walk->scans_left == 0)
        return false;
    const struct registers *registers = &walk->registers;
    uintptr_t record_end = registers->value[ARCH_FP] + 2 * WORD_SIZE;
    if (follow_like_last_trampoline(walk))
        return true;
    uintptr_t sp = registers->value[ARCH_SP];
    bool is_leaf = registers->exact;
    unwind_rule rule = rule_scan(walk->memory.space, registers->pc, is_leaf, SHORT_SCAN);
    bool found = follow_scanned_rule(walk, rule);
    if (!found || registers->value[ARCH_SP] == record_end) {
        walk->scans_left = 0;
    } else if (!is_leaf && walk->place.module != NULL &&
               registers->value[ARCH_SP] - sp <= LARGEST_TRAMPOLINE_FRAME) {
        walk->trampoline_rule = rule;
        walk->trampoline_caller = registers->pc;
    } else {
        walk->scans_left--;
    }
    return found;
}

/* Rules keep too little for assembly that holds its old stack pointer, or where to go next, in a
 * register. A scan that fails on the way to such a frame leaves the cached rule to be tried. */
static enum step_result follow_file_code(struct walk *walk) {
    unwind_rule rule = walk->place.rule;
    struct registers callee = walk->registers;
    bool has_rule = rule_kind(rule) == RULE_SCANNED_SP || rule_kind(rule) == RULE_SCANNED_FP;
    bool wants_scan = has_rule ? walk->keeps_all_registers && !ARCH_HAS_LINK_REGISTER
                               : rule_kind(rule) == RULE_RESCAN;
    enum step_result result = STEP_NO_TABLE;
    if (wants_scan && walk->rescans_left > 0) {
        walk->rescans_left--;
        result = step_by_scan(&walk->memory, &walk->registers);
    }
    if (result == STEP_LOST_REGISTER && !walk->keeps_all_registers)
        return result;
    if (result != STEP_DONE && has_rule)
        result = step_by_rule(&walk->memory, rule, &walk->registers);
    if (result == STEP_DONE && walk->registers.value[ARCH_SP] >= callee.value[ARCH_SP]) {
        if (walk_locate(walk, true))
            return STEP_DONE;
        if (walk->registers.pc == 0 && walk_is_at_fiber_start(walk))
            return STEP_OUTERMOST;
    }
    walk->registers = callee;
    return STEP_NO_TABLE;
}

static enum step_result follow_without_table(struct walk *walk) {
    if (unwind_known.mode == UNWIND_DWARF)
        return STEP_NO_TABLE;
    enum step_result result = walk->place.module != NULL  ? follow_file_code(walk)
                              : scan_generated_code(walk) ? STEP_DONE
                                                          : STEP_NO_TABLE;
    if (result != STEP_NO_TABLE)
        return result;
    bool is_in_file = walk->place.module != NULL;
    if (walk_follow_frame_pointer(walk) != STEP_DONE)
        return STEP_NO_TABLE;
    if (is_in_file)
        walk->depth_at_guess = walk->depth;
    return STEP_DONE;
}

/* In assembly the frame pointer is often data, which can look like a record. A walk that fails
 * soon after following it was most likely misled. */
static enum step_result drop_misled_frames(struct walk *walk, enum step_result result) {
    bool has_failed =
        result == STEP_NO_TABLE || result == STEP_BAD_MEMORY || result == STEP_BAD_FRAME;
    if (!has_failed || walk->depth_at_guess == 0 ||
        walk->depth - walk->depth_at_guess > MOST_MISLED_FRAMES)
        return result;
    walk->depth = walk->depth_at_guess;
    return STEP_NO_TABLE;
}

static enum step_result follow_runtime(struct walk *walk) {
    struct registers *registers = &walk->registers;
    struct unwind_cursor frame = {registers->pc, registers->value[ARCH_SP],
                                  registers->value[ARCH_FP], registers->exact, walk->runtime_notes};
    enum unwind_resumption result = unwind_known.resume(walk->place.module, &frame);
    if (result != UNWIND_RESUMED)
        return result == UNWIND_BEGAN_HERE ? STEP_OUTERMOST : STEP_BAD_FRAME;
    step_arrive(registers, frame.pc, frame.sp, frame.fp);
    registers->exact = frame.exact;
    return walk_locate(walk, false) ? STEP_DONE : STEP_BAD_FRAME;
}

enum step_result walk_follow_rule(struct walk *walk) {
    switch (rule_kind(walk->place.rule)) {
    case RULE_OUTERMOST:
    case RULE_COROUTINE:
        return STEP_OUTERMOST;
    case RULE_PLANTED:
        return walk_is_at_fiber_start(walk) ? STEP_OUTERMOST : STEP_BAD_FRAME;
    case RULE_RUNTIME:
        return follow_runtime(walk);
    case RULE_SCANNED_SP:
    case RULE_SCANNED_FP:
    case RULE_RESCAN:
    case RULE_NO_TABLE:
        return follow_without_table(walk);
    default:
        return walk_follow_table(walk);
    }
}

/* Returns STEP_DONE if there are more frames than fit. */
static enum step_result walk_from(struct walk *walk, const ucontext_t *context) {
    arch_read_context(context, &walk->registers);
    memory_init(&walk->memory, walk->memory.space, walk->registers.value[ARCH_SP]);
    walk->depth = 0;
    walk->stack_switches = 0;
    walk->scans_left = MOST_SCANS;
    walk->rescans_left = MOST_RESCANS;
    walk->depth_at_guess = 0;
    walk->trampoline_caller = 0;
    for (size_t i = 0; i < UNWIND_NOTES; i++)
        walk->runtime_notes[i] = 0;
    walk->place = (struct place){0};
    walk_locate(walk, false);
    bool is_blind = unwind_known.mode == UNWIND_FP;
    enum step_result result = STEP_DONE;
    while (result == STEP_DONE && walk->depth < walk->capacity) {
        walk_write_frame(walk);
        if (is_blind)
            walk_follow_records(walk);
        else if (!walk->keeps_all_registers)
            walk_follow_cached_rules(walk);
        result = is_blind ? walk_follow_blindly(walk) : walk_follow_rule(walk);
    }
    return drop_misled_frames(walk, result);
}

struct unwind_result unwind_walk_placing(const struct unwind_space *space,
                                         const ucontext_t *context, unwind_frame *frames,
                                         uintptr_t *stack_pointers, size_t capacity) {
    static const enum unwind_stop stops[] = {
        [STEP_DONE] = UNWIND_STOP_TOO_DEEP,
        [STEP_OUTERMOST] = UNWIND_STOP_COMPLETE,
        [STEP_NO_TABLE] = UNWIND_STOP_NO_TABLE,
        [STEP_BAD_MEMORY] = UNWIND_STOP_BAD_MEMORY,
        [STEP_BAD_FRAME] = UNWIND_STOP_BAD_FRAME,
        [STEP_UNSUPPORTED] = UNWIND_STOP_UNSUPPORTED,
        [STEP_LOST_REGISTER] = UNWIND_STOP_UNSUPPORTED,
    };
    struct walk walk; /* no initializer, which would clear the whole window */
    walk.frames = frames;
    walk.stack_pointers = stack_pointers;
    walk.capacity = capacity;
    walk.keeps_all_registers = false;
    walk.modules_found = 0;
    walk.memory.space = space;
    enum step_result result = walk_from(&walk, context);
    if (result == STEP_LOST_REGISTER) {
        walk.keeps_all_registers = true;
        result = walk_from(&walk, context);
    }
    return (struct unwind_result){walk.depth, stops[result]};
}

struct unwind_result unwind_walk(const struct unwind_space *space, const ucontext_t *context,
                                 unwind_frame *frames, size_t capacity) {
    return unwind_walk_placing(space, context, frames, NULL, capacity);
}
