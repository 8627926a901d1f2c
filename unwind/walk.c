/* A walk alternates between two gears. follow_cached_rules runs while frames stay in one module,
 * have plain cached rules and lie in memory at hand. Anything else takes one general step.
 *
 * Plain rules keep only the stack and frame pointers. In the rare walk that meets a frame which
 * needs another register, it starts again and applies each table row in full. */
#include "unwind/rule_cache.h"
#include "unwind/setup.h"
#include "unwind/step.h"

enum {
    REMEMBERED_MODULES = 4,
    /* Callers lie higher on the stack, except where a signal or a coroutine switched stacks. */
    MOST_STACK_SWITCHES = 8,
    /* libunwind takes tens of microseconds for each. */
    MOST_LIBUNWIND_STEPS = 64,
    /* How many of libc's frames can lie outside main or a thread's start routine. */
    MOST_STARTUP_FRAMES = 4,
};

#define ADDRESS_MASK ((UINT64_C(1) << UNWIND_FRAME_MODULE_SHIFT) - 1)

struct unwind_known unwind_known;

/* What is known about the code at a frame's pc. */
struct place {
    const struct unwind_module *module; /* NULL outside any */
    unwind_rule rule;
    rule_slot slot;
};

struct walk {
    unwind_frame *frames;
    size_t depth;
    size_t capacity;
    bool keeps_all_registers;
    unsigned stack_switches;
    unsigned libunwind_steps;
    unsigned modules_found;
    struct place place;
    struct registers registers;
    struct unwind_module modules[REMEMBERED_MODULES];
    struct memory memory;
};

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

/* Sets walk->place for the current registers. Returns false if no call can have left that pc. */
static bool locate(struct walk *walk, bool guessed) {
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
        unwind_frame key = make_frame(place.module, pc, exact);
        place.slot = rule_cache_find(key, &place.rule);
        if (place.slot == 0)
            place.rule = rule_learn(space, place.module, pc, exact);
        bool is_checked = guessed && unwind_known.mode != UNWIND_FP;
        if (is_checked && rule_arrival(place.rule) == ARRIVAL_UNTESTED) {
            place.rule = rule_test_arrival(space, place.module, pc, place.rule);
            place.slot = 0;
        }
        if (place.slot == 0)
            place.slot = rule_cache_add(key, place.rule);
        if (is_checked && rule_arrival(place.rule) == ARRIVAL_IMPLAUSIBLE)
            return false;
        if (place.module == walk->place.module)
            rule_cache_link(walk->place.slot, walk->place.rule, place.slot);
    } else if (pc % SMALLEST_PAGE == 0 && arch_is_signal_trampoline(space, pc, false)) {
        /* qemu-user keeps the trampoline on a page of its own. */
        place.rule = rule_of_kind(RULE_SIGNAL);
    }
    walk->place = place;
    return true;
}

static void write_frame(struct walk *walk) {
    enum rule_kind kind = rule_kind(walk->place.rule);
    /* No call led to these two, so the byte before them belongs to another function. */
    bool exact = walk->registers.exact || kind == RULE_SIGNAL || kind == RULE_COROUTINE;
    walk->frames[walk->depth++] = make_frame(walk->place.module, walk->registers.pc, exact);
}

/* The hot loop. It stops before any step that it cannot finish. */
static inline __attribute__((always_inline)) void follow_in_view(struct walk *walk,
                                                                 struct memory_view view) {
    const struct unwind_module *module = walk->place.module;
    /* Adding this to a return address in the module gives its frame. */
    const uintptr_t to_frame = make_frame(module, module->bias, false) - module->bias;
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
    write_frame(walk);
}

static __attribute__((noinline)) void follow_cached_rules(struct walk *walk) {
    const struct memory *memory = &walk->memory;
    uintptr_t sp = walk->registers.value[ARCH_SP];
    if (memory_view_holds(&memory->direct, sp))
        follow_in_view(walk, (struct memory_view){.end = memory->direct.end, .shift = 0});
    else if (memory_view_holds(&memory->copied, sp))
        follow_in_view(walk, memory->copied);
}

static enum step_result step_by_table(struct walk *walk) {
    const struct place *place = &walk->place;
    enum rule_kind kind = rule_kind(place->rule);
    if (kind == RULE_SIGNAL)
        return arch_step_signal(&walk->memory, &walk->registers) ? STEP_DONE : STEP_BAD_MEMORY;
    if (kind != RULE_ROW && !walk->keeps_all_registers)
        return step_by_rule(&walk->memory, place->rule, &walk->registers);
    enum step_result result = step_by_row(&walk->memory, place->module, &walk->registers);
    if (result == STEP_UNSUPPORTED && walk->libunwind_steps++ < MOST_LIBUNWIND_STEPS)
        result = step_by_libunwind(&walk->memory, place->module, &walk->registers);
    /* The frame pointer counts as known from here on, so it must not be lost on the way. */
    if (result == STEP_DONE && !walk->keeps_all_registers &&
        (walk->registers.known & REGISTER_BIT(ARCH_FP)) == 0)
        return STEP_LOST_REGISTER;
    return result;
}

static enum step_result follow_table(struct walk *walk) {
    uintptr_t sp = walk->registers.value[ARCH_SP];
    bool may_have_no_frame = walk->registers.exact;
    enum step_result result = step_by_table(walk);
    if (result != STEP_DONE)
        return result;
    uintptr_t caller_sp = walk->registers.value[ARCH_SP];
    if ((caller_sp == sp && !may_have_no_frame) ||
        (caller_sp < sp && ++walk->stack_switches > MOST_STACK_SWITCHES))
        return STEP_BAD_FRAME;
    return locate(walk, false) ? STEP_DONE : STEP_BAD_FRAME;
}

/* On aarch64 a frame record may lie anywhere in its frame, so following one gives only a lower
 * bound for sp. A caller whose rule counts from sp is then found through its own record. */
static bool repair_stack_pointer(struct walk *walk) {
    unwind_rule rule = walk->place.rule;
    enum rule_kind kind = rule_kind(rule);
    if (!ARCH_HAS_LINK_REGISTER || (kind != RULE_SP && kind != RULE_SCANNED_SP))
        return true;
    uintptr_t sp = walk->registers.value[ARCH_FP] + rule_fp_slot(rule) - rule_base_offset(rule);
    if (rule_fp_slot(rule) == 0 || sp < walk->registers.value[ARCH_SP])
        return false;
    walk->registers.value[ARCH_SP] = sp;
    return true;
}

static enum step_result follow_frame_pointer(struct walk *walk) {
    enum step_result result = step_by_frame_pointer(&walk->memory, &walk->registers);
    if (result != STEP_DONE)
        return result;
    return locate(walk, true) && repair_stack_pointer(walk) ? STEP_DONE : STEP_BAD_FRAME;
}

static enum step_result follow_without_table(struct walk *walk) {
    if (unwind_known.mode == UNWIND_DWARF)
        return STEP_NO_TABLE;
    if (rule_kind(walk->place.rule) != RULE_NO_TABLE) {
        struct registers callee = walk->registers;
        if (step_by_rule(&walk->memory, walk->place.rule, &walk->registers) == STEP_DONE &&
            walk->registers.value[ARCH_SP] >= callee.value[ARCH_SP] && locate(walk, true))
            return STEP_DONE;
        walk->registers = callee;
    }
    return follow_frame_pointer(walk) == STEP_DONE ? STEP_DONE : STEP_NO_TABLE;
}

static enum step_result follow_rule(struct walk *walk) {
    switch (rule_kind(walk->place.rule)) {
    case RULE_OUTERMOST:
    case RULE_COROUTINE:
        return STEP_OUTERMOST;
    case RULE_SCANNED_SP:
    case RULE_SCANNED_FP:
    case RULE_NO_TABLE:
        return follow_without_table(walk);
    default:
        return follow_table(walk);
    }
}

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
            follow_table(walk) != STEP_DONE)
            break;
        write_frame(walk);
        if (rule_kind(walk->place.rule) == RULE_OUTERMOST)
            return true;
    }
    walk->registers = registers;
    walk->depth = depth;
    return false;
}

static enum step_result follow_blindly(struct walk *walk) {
    enum rule_kind kind = rule_kind(walk->place.rule);
    if (kind == RULE_OUTERMOST || kind == RULE_COROUTINE || kind == RULE_SIGNAL)
        return follow_rule(walk);
    if (!walk->registers.exact && is_startup_module(walk->place.module) &&
        finish_in_startup_code(walk))
        return STEP_OUTERMOST;
    return follow_frame_pointer(walk);
}

/* Returns STEP_DONE if there are more frames than fit. */
static enum step_result walk_from(struct walk *walk, const ucontext_t *context) {
    arch_read_context(context, &walk->registers);
    memory_init(&walk->memory, walk->memory.space, walk->registers.value[ARCH_SP]);
    walk->depth = 0;
    walk->stack_switches = 0;
    walk->libunwind_steps = 0;
    walk->place = (struct place){0};
    locate(walk, false);
    bool is_blind = unwind_known.mode == UNWIND_FP;
    enum step_result result = STEP_DONE;
    while (result == STEP_DONE && walk->depth < walk->capacity) {
        write_frame(walk);
        if (!is_blind && !walk->keeps_all_registers && rule_is_plain(walk->place.rule))
            follow_cached_rules(walk);
        result = is_blind ? follow_blindly(walk) : follow_rule(walk);
    }
    return result;
}

struct unwind_result unwind_walk(const struct unwind_space *space, const ucontext_t *context,
                                 unwind_frame *frames, size_t capacity) {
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
