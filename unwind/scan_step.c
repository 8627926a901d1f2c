#include "unwind/scan_step.h"

#include "unwind/scan.h"

/* Whatever is further from the stack pointer is no part of this frame. */
static bool is_in_reach(const struct registers *registers, uintptr_t address) {
    return address - (registers->value[ARCH_SP] - ARCH_RED_ZONE) <= STEP_LARGEST_GUESSED_FRAME;
}

static enum step_result evaluate(struct memory *memory, const struct registers *registers,
                                 struct scan_value value, uintptr_t *result) {
    uintptr_t word = registers->pc;
    if (value.origin != SCAN_PC &&
        (!scan_is_register(value) ||
         step_read_register(registers, value.origin - SCAN_REGISTER, &word) != STEP_DONE))
        return STEP_LOST_REGISTER;
    for (unsigned i = 0; i < value.loads; i++) {
        uintptr_t address = word + (uintptr_t)value.offsets[i];
        if (!is_in_reach(registers, address) || !memory_read(memory, address, &word))
            return STEP_BAD_MEMORY;
    }
    *result = word + (uintptr_t)value.offsets[value.loads];
    return STEP_DONE;
}

enum step_result step_by_scan(struct memory *memory, struct registers *registers) {
    struct scan_request request = {registers->pc, registers->exact, LONG_SCAN, registers};
    struct scan_path end;
    enum scan_outcome outcome = scan_code(memory->space, &request, &end);
    if (outcome != SCAN_RETURNED)
        return outcome == SCAN_NEEDS_REGISTER ? STEP_LOST_REGISTER : STEP_NO_TABLE;
    struct registers caller = {.known = REGISTER_BIT(ARCH_FP)};
    for (unsigned number = 0; number < ARCH_REGISTERS; number++) {
        enum step_result result =
            evaluate(memory, registers, end.registers[number], &caller.value[number]);
        if (result == STEP_DONE)
            caller.known |= REGISTER_BIT(number);
        else if (number == ARCH_SP || number == ARCH_RETURN)
            return result;
    }
    uintptr_t sp = caller.value[ARCH_SP];
    if (sp <= registers->value[ARCH_SP] || !is_in_reach(registers, sp))
        return STEP_BAD_FRAME;
    caller.pc = caller.value[ARCH_RETURN];
    caller.known &= ~REGISTER_BIT(ARCH_RETURN);
    *registers = caller;
    return STEP_DONE;
}
