#include "unwind/step.h"

enum step_result step_by_rule(struct memory *memory, unwind_rule rule,
                              struct registers *registers) {
    uintptr_t fp = registers->value[ARCH_FP];
    uintptr_t base =
        (rule_counts_from_fp(rule) ? fp : registers->value[ARCH_SP]) + rule_base_offset(rule);
    uintptr_t pc = 0;
    if (rule_fp_slot(rule) != 0 && !memory_read(memory, base - rule_fp_slot(rule), &fp))
        return STEP_BAD_MEMORY;
    if (rule_return_slot(rule) == 0) {
        if (step_read_register(registers, ARCH_RETURN, &pc) != STEP_DONE)
            return STEP_BAD_FRAME;
    } else if (!memory_read(memory, base - rule_return_slot(rule), &pc)) {
        return STEP_BAD_MEMORY;
    }
    step_arrive(registers, pc, base, fp);
    return STEP_DONE;
}

enum step_result step_by_frame_pointer(struct memory *memory, struct registers *registers) {
    uintptr_t sp = registers->value[ARCH_SP];
    uintptr_t record = registers->value[ARCH_FP];
    bool is_near = memory_view_holds(&memory->direct, sp)
                       ? memory_view_holds(&memory->direct, record)
                       : record - sp <= STEP_LARGEST_GUESSED_FRAME;
    if (record < sp || record % WORD_SIZE != 0 || !is_near)
        return STEP_BAD_FRAME;
    uintptr_t fp = 0;
    uintptr_t pc = 0;
    if (!memory_read(memory, record, &fp) || !memory_read(memory, record + WORD_SIZE, &pc))
        return STEP_BAD_MEMORY;
    step_arrive(registers, pc, record + 2 * WORD_SIZE, fp);
    return STEP_DONE;
}

struct row_step {
    struct memory *memory;
    const struct registers *callee;
    struct fde fde;
    struct row row;
    uintptr_t base;
};

static enum step_result find_base(struct row_step *step) {
    const struct row *row = &step->row;
    if (row->base_register == ROW_BASE_IS_EXPRESSION)
        return step_evaluate(row_expression(&step->fde, row->base_expression), step->memory,
                             step->callee, NULL, &step->base);
    enum step_result result = step_read_register(step->callee, row->base_register, &step->base);
    step->base += (uintptr_t)row->base_offset;
    return result;
}

/* A function that realigns its stack finds its saved registers through the frame pointer, and gcc
 * leaves those rules in force after popping it. They then lead out of the frame. */
bool step_is_already_restored(const struct row *row, const struct registers *callee,
                              unsigned number, uintptr_t base, uintptr_t slot) {
    struct unwind_range frame = {callee->value[ARCH_SP] - ARCH_RED_ZONE, base};
    return (ARCH_CALLEE_SAVED & REGISTER_BIT(number)) != 0 && callee->exact &&
           !row->is_signal_frame && row->base_register != ROW_BASE_IS_EXPRESSION &&
           !range_holds(frame, callee->value[ARCH_FP]) && !range_holds(frame, slot);
}

static enum step_result recover(const struct row_step *step, unsigned number, uintptr_t *value) {
    struct location location = step->row.saved[number];
    uintptr_t address = step->base + (uintptr_t)location.value;
    switch (location.kind) {
    case LOCATION_SAME:
        return step_read_register(step->callee, number, value);
    case LOCATION_UNDEFINED:
        return STEP_LOST_REGISTER;
    case LOCATION_IN_REGISTER:
        return step_read_register(step->callee, location.value, value);
    case LOCATION_AT_EXPRESSION:
    case LOCATION_IS_EXPRESSION: {
        enum step_result result = step_evaluate(row_expression(&step->fde, location.value),
                                                step->memory, step->callee, &step->base, &address);
        if (result != STEP_DONE)
            return result;
        break;
    }
    default:
        break;
    }
    if (location.kind == LOCATION_IS_OFFSET || location.kind == LOCATION_IS_EXPRESSION) {
        *value = address;
        return STEP_DONE;
    }
    if (location.kind == LOCATION_AT_EXPRESSION &&
        step_is_already_restored(&step->row, step->callee, number, step->base, address))
        return step_read_register(step->callee, number, value);
    return memory_read(step->memory, address, value) ? STEP_DONE : STEP_BAD_MEMORY;
}

/* On aarch64, the table of glibc's lazy resolver leaves out what the PLT pushed: the return address
 * lies above the base. The caller's frame starts past it. */
uintptr_t step_caller_stack_pointer(const struct row *row, uintptr_t base) {
    struct location saved = row->saved[ARCH_RETURN];
    bool is_above = saved.kind == LOCATION_AT_OFFSET && saved.value == WORD_SIZE &&
                    !row->is_signal_frame && ARCH_HAS_LINK_REGISTER;
    return base + (is_above ? 2 * WORD_SIZE : 0);
}

static enum step_result recover_all(const struct row_step *step, struct registers *caller) {
    *caller = (struct registers){.exact = step->fde.is_signal_frame};
    caller->value[ARCH_SP] = step_caller_stack_pointer(&step->row, step->base);
    caller->known = REGISTER_BIT(ARCH_SP);
    for (unsigned number = 0; number < ARCH_REGISTERS; number++) {
        bool is_needed = number == ARCH_RETURN || number == ARCH_SP;
        bool may_stay = number == ARCH_RETURN ? ARCH_HAS_LINK_REGISTER
                                              : (ARCH_MAY_OUTLIVE_CALL & REGISTER_BIT(number)) != 0;
        if (step->row.saved[number].kind == LOCATION_SAME && !may_stay)
            continue;
        enum step_result result = recover(step, number, &caller->value[number]);
        if (result == STEP_DONE)
            caller->known |= REGISTER_BIT(number);
        else if (is_needed || result == STEP_UNSUPPORTED)
            return result;
    }
    caller->pc = arch_strip(caller->value[ARCH_RETURN]);
    caller->known &= ~REGISTER_BIT(ARCH_RETURN);
    return STEP_DONE;
}

enum step_result step_by_row(struct memory *memory, const struct fde *fde,
                             struct registers *registers) {
    struct row_step step = {.memory = memory, .callee = registers, .fde = *fde};
    if (!row_find(fde, step_table_address(registers), &step.row))
        return STEP_UNSUPPORTED;
    if (step.row.saved[ARCH_RETURN].kind == LOCATION_UNDEFINED)
        return STEP_OUTERMOST;
    struct registers caller;
    enum step_result result = find_base(&step);
    if (result == STEP_DONE)
        result = recover_all(&step, &caller);
    if (result == STEP_DONE)
        *registers = caller;
    return result;
}
