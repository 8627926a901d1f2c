#include "agent/base/arch.h"

#ifdef __aarch64__
#include <errno.h>

#define SVC_INSTRUCTION 0xd4000001U

/* clang-format off */
ARCH_FUNCTION(arch_system_call,
    "mov x8, x0\n"
    "mov x0, x1\n"
    "mov x1, x2\n"
    "mov x2, x3\n"
    "mov x3, x4\n"
    "mov x4, x5\n"
    "mov x5, x6\n"
    "svc 0\n"
    "ret\n");

ARCH_FUNCTION(arch_call_on_stack,
    "stp x29, x30, [sp, -16]!\n"
    ".cfi_def_cfa_offset 16\n"
    ".cfi_offset x29, -16\n"
    ".cfi_offset x30, -8\n"
    "mov x29, sp\n"
    ".cfi_def_cfa_register x29\n"
    "mov sp, x2\n"
    "blr x1\n"
    "mov sp, x29\n"
    "ldp x29, x30, [sp], 16\n"
    ".cfi_def_cfa sp, 0\n"
    ".cfi_restore x29\n"
    ".cfi_restore x30\n"
    "ret\n");

ARCH_FUNCTION(arch_clone,
    "mov x8, 220\n" /* clone */
    "svc 0\n"
    "cbz x0, 1f\n"
    "ret\n"
    "1: .cfi_undefined x30\n"
    "mov x0, x3\n"
    "blr x2\n"
    "mov x0, 0\n"
    "mov x8, 93\n" /* exit */
    "svc 0\n");
/* clang-format on */

void arch_init(void) {
}

/* Code may be execute-only, so even the current instruction is read with care. */
enum arch_position arch_position_of(const ucontext_t *context, arch_memory_reader *read_memory) {
    uint32_t around[2];
    if (!read_memory(context->uc_mcontext.pc - sizeof around[0], around, sizeof around))
        return ARCH_IN_USER_CODE;
    if (around[0] == SVC_INSTRUCTION)
        return (long)context->uc_mcontext.regs[0] == -EINTR ? ARCH_IN_INTERRUPTED_CALL
                                                            : ARCH_AFTER_CALL;
    return around[1] == SVC_INSTRUCTION ? ARCH_IN_RESTARTED_CALL : ARCH_IN_USER_CODE;
}

/* Large vector state lies beyond the context, and one of its records points there. */
void arch_mend_moved_context(ucontext_t *moved, intptr_t shift) {
    const uint32_t extra_magic = 0x45585401;
    struct record {
        uint32_t magic;
        uint32_t size;
        uint64_t extra_address;
    } *record = (void *)moved->uc_mcontext.__reserved;
    while (record->size != 0 && record->magic != extra_magic)
        record = (void *)((char *)record + record->size);
    if (record->magic == extra_magic)
        record->extra_address += (uint64_t)shift;
}

uintptr_t arch_first_argument(const ucontext_t *context) {
    return context->uc_mcontext.regs[0];
}

uintptr_t arch_program_counter(const ucontext_t *context) {
    return context->uc_mcontext.pc;
}

uintptr_t arch_stack_pointer(const ucontext_t *context) {
    return context->uc_mcontext.sp;
}

void arch_interrupt_call(ucontext_t *context) {
    context->uc_mcontext.pc += sizeof(uint32_t);
    context->uc_mcontext.regs[0] = (uint64_t)-EINTR;
}

void arch_make_context(const struct arch_registers *registers, ucontext_t *context) {
    context->uc_mcontext = (mcontext_t){0};
    context->uc_mcontext.pc = registers->program_counter;
    context->uc_mcontext.sp = registers->stack_pointer;
    context->uc_mcontext.regs[29] = registers->frame_pointer;
    context->uc_mcontext.regs[30] = registers->link;
}
#endif
