/* The ways to get from a frame's registers to its caller's. A step that fails leaves the
 * registers as they were. Signal-safe. */
#ifndef XAGENT_UNWIND_STEP_H
#define XAGENT_UNWIND_STEP_H

#include "unwind/cursor.h"
#include "unwind/memory.h"
#include "unwind/row.h"
#include "unwind/rule.h"

enum step_result {
    STEP_DONE,
    STEP_OUTERMOST,
    STEP_NO_TABLE,
    STEP_BAD_MEMORY,
    STEP_BAD_FRAME,
    STEP_UNSUPPORTED,
    STEP_LOST_REGISTER, /* it needs a register that earlier steps did not keep */
};

/* Where no table vouches for it, a frame that is larger than this is taken for garbage. */
enum { STEP_LARGEST_GUESSED_FRAME = 1 << 20 };

/* These two keep only the stack and frame pointers. The rule is one of the first four kinds. */
enum step_result step_by_rule(struct memory *memory, unwind_rule rule, struct registers *registers);
enum step_result step_by_frame_pointer(struct memory *memory, struct registers *registers);

/* Applies the table's whole row, and keeps every register that it can. */
enum step_result step_by_row(struct memory *memory, const struct fde *fde,
                             struct registers *registers);

/* Two corrections to common tables, whoever applies their rows. The first says that a register
 * which the row finds at `slot` by an expression has been restored already. */
bool step_is_already_restored(const struct row *row, const struct registers *callee,
                              unsigned number, uintptr_t base, uintptr_t slot);
uintptr_t step_caller_stack_pointer(const struct row *row, uintptr_t base);

/* Evaluates the DWARF expressions that compilers and assembly libraries emit: straight-line
 * arithmetic on registers and memory. `base`, unless NULL, is pushed first. */
enum step_result step_evaluate(struct cursor code, struct memory *memory,
                               const struct registers *registers, const uintptr_t *base,
                               uintptr_t *value);

static inline enum step_result step_read_register(const struct registers *registers,
                                                  uint64_t number, uintptr_t *value) {
    if (number >= ARCH_REGISTERS)
        return STEP_LOST_REGISTER;
    if (!ARCH_HAS_LINK_REGISTER && number == ARCH_RETURN)
        *value = registers->pc;
    else if (registers->known & REGISTER_BIT(number))
        *value = registers->value[number];
    else
        return STEP_LOST_REGISTER;
    return STEP_DONE;
}

/* A return address can lie past the end of its function, after a call that never returns. */
static inline uintptr_t step_table_address(const struct registers *registers) {
    return registers->exact ? registers->pc : registers->pc - 1;
}

static inline void step_arrive(struct registers *registers, uintptr_t pc, uintptr_t sp,
                               uintptr_t fp) {
    registers->pc = arch_strip(pc);
    registers->exact = false;
    registers->known = REGISTER_BIT(ARCH_SP) | REGISTER_BIT(ARCH_FP);
    registers->value[ARCH_SP] = sp;
    registers->value[ARCH_FP] = fp;
}

#endif
