#include "unwind/arch.h"
#include "unwind/memory.h"

#ifdef __x86_64__
enum { LONGEST_CALL = 7, CALL_DIRECT = 0xe8, CALL_DIRECT_SIZE = 5, CALL_INDIRECT = 0xff };

static const uint8_t context_index[ARCH_REGISTERS] = {
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
};

void arch_read_context(const ucontext_t *context, struct registers *registers) {
#pragma GCC unroll 17
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        registers->value[i] = (uintptr_t)context->uc_mcontext.gregs[context_index[i]];
    registers->pc = registers->value[ARCH_RETURN];
    registers->exact = true;
    registers->known = ALL_REGISTERS;
}

bool arch_read_constant_register(uint64_t number, uintptr_t *value) {
    (void)number;
    *value = 0;
    return false;
}

uintptr_t arch_first_return_address(const struct registers *registers) {
    return memory_load(registers->value[ARCH_SP]);
}

bool arch_step_signal(struct memory *memory, struct registers *registers) {
    uintptr_t saved = registers->value[ARCH_SP] + offsetof(ucontext_t, uc_mcontext.gregs);
    struct registers interrupted = {.exact = true, .known = ALL_REGISTERS};
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        if (!memory_read(memory, saved + context_index[i] * WORD_SIZE, &interrupted.value[i]))
            return false;
    interrupted.pc = interrupted.value[ARCH_RETURN];
    *registers = interrupted;
    return true;
}

static bool code_is(const struct unwind_space *space, uintptr_t address, const uint8_t *expected,
                    size_t size) {
    uint8_t code[16];
    if (!space->read_memory(address, code, size))
        return false;
    uint8_t difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= code[i] ^ expected[i];
    return difference == 0;
}

bool arch_is_signal_trampoline(const struct unwind_space *space, uintptr_t pc, bool exact) {
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    enum { MOVE_SIZE = 7 };
    return code_is(space, pc, code, sizeof code) ||
           (exact && code_is(space, pc - MOVE_SIZE, code, sizeof code));
}

static bool is_indirect_call(const uint8_t *code, size_t size) {
    enum { CALL_EXTENSION = 2, HAS_INDEX = 4, NO_BASE = 5, IN_REGISTER = 3 };
    unsigned mode = code[1] >> 6;
    unsigned base = code[1] & 7;
    if (code[0] != CALL_INDIRECT || (code[1] >> 3 & 7) != CALL_EXTENSION)
        return false;
    size_t expected = 2;
    if (mode != IN_REGISTER && base == HAS_INDEX && size > 2) {
        base = code[expected++] & 7;
    } else if (mode != IN_REGISTER && base == HAS_INDEX) {
        return false;
    }
    if (mode == 1)
        expected += 1;
    else if (mode == 2 || (mode == 0 && base == NO_BASE))
        expected += 4;
    return size == expected;
}

bool arch_follows_call(const struct unwind_space *space, uintptr_t return_address,
                       uintptr_t *target) {
    uint8_t code[LONGEST_CALL];
    *target = 0;
    if (!space->read_memory(return_address - sizeof code, code, sizeof code))
        return false;
    const uint8_t *end = code + sizeof code;
    /* In `call *table(%rax, %rbp, 8)`, the index byte looks like a direct call's opcode. */
    if (end[-CALL_DIRECT_SIZE] == CALL_DIRECT && !is_indirect_call(code, sizeof code)) {
        int32_t distance = 0;
        __builtin_memcpy(&distance, end - sizeof distance, sizeof distance);
        *target = return_address + (uintptr_t)distance;
        return true;
    }
    for (size_t size = 2; size <= sizeof code; size++)
        if (is_indirect_call(end - size, size))
            return true;
    return false;
}
#endif
