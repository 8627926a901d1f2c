/* UNWIND_FP: follows frame pointers, and asks tables only where a stack may end. */
#include "unwind/setup.h"
#include "unwind/walk.h"

/* How many of libc's frames can lie outside main or a thread's start routine. */
enum { MOST_STARTUP_FRAMES = 4 };

/* libc, and the agent with its wrapper around a thread's start routine. */
static bool is_startup_module(const struct unwind_module *module) {
    return module != NULL && (range_holds(module->code, unwind_known.in_libc) ||
                              (range_holds(module->code, (uintptr_t)unwind_walk) &&
                               !range_holds(module->code, unwind_known.program_entry)));
}

/* libc mostly has no frame pointers, so a chain of them ends at the caller of main or of a start
 * routine. The tables tell whether this is such a frame; if not, the walk is left as it was. */
static bool finish_in_startup_code(struct walk *walk) {
    struct registers registers = walk->registers;
    size_t depth = walk->depth;
    for (int i = 0; i < MOST_STARTUP_FRAMES && is_startup_module(walk->place.module); i++) {
        if (!rule_is_plain(walk->place.rule) || walk->depth == walk->capacity ||
            walk_follow_table(walk) != STEP_DONE)
            break;
        walk_write_frame(walk);
        if (rule_kind(walk->place.rule) == RULE_OUTERMOST)
            return true;
    }
    walk->registers = registers;
    walk->depth = depth;
    return false;
}

static bool is_boundary(unwind_rule rule) {
    enum rule_kind kind = rule_kind(rule);
    return kind == RULE_OUTERMOST || kind == RULE_COROUTINE || kind == RULE_SIGNAL ||
           kind == RULE_RUNTIME || kind == RULE_PLANTED;
}

/* Within the program's own module, rules do not matter. */
void walk_follow_records(struct walk *walk) {
    const struct unwind_module *module = walk->place.module;
    if (module == NULL || is_startup_module(module) || is_boundary(walk->place.rule))
        return;
    const struct memory_view stack = walk->memory.direct;
    const struct unwind_range code = module->code;
    const uintptr_t to_frame = walk_frame_offset(module);
    uintptr_t sp = walk->registers.value[ARCH_SP];
    uintptr_t fp = walk->registers.value[ARCH_FP];
    size_t depth = walk->depth;
    while (depth < walk->capacity && fp >= sp && fp % WORD_SIZE == 0 &&
           range_holds((struct unwind_range){stack.start, stack.end}, fp) &&
           stack.end - fp >= 2 * WORD_SIZE) {
        uintptr_t pc = arch_strip(memory_load(fp + WORD_SIZE));
        if (!range_holds(code, pc - 1))
            break;
        sp = fp + 2 * WORD_SIZE;
        if (walk->stack_pointers != NULL)
            walk->stack_pointers[depth] = sp;
        walk->frames[depth++] = pc + to_frame;
        fp = memory_load(fp);
    }
    if (depth == walk->depth)
        return;
    walk->depth = depth;
    step_arrive(&walk->registers, walk->frames[depth - 1] - to_frame, sp, fp);
    walk_locate(walk, true);
}

enum step_result walk_follow_blindly(struct walk *walk) {
    if (is_boundary(walk->place.rule))
        return walk_follow_rule(walk);
    if (!walk->registers.exact && is_startup_module(walk->place.module) &&
        finish_in_startup_code(walk))
        return STEP_OUTERMOST;
    enum step_result result = walk_follow_frame_pointer(walk);
    /* A null return address counts only if the table says that the record is this function's. */
    return result == STEP_BAD_FRAME && rule_kind(walk->place.rule) == RULE_FP &&
                   walk->registers.pc == 0 && walk_is_at_fiber_start(walk)
               ? STEP_OUTERMOST
               : result;
}
