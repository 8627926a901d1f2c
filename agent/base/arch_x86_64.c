#include "agent/base/arch.h"

#ifdef __x86_64__
#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "agent/base/arch_x86_64_calls.h"

/* The syscall instruction leaves its return address in rcx, and the flags in r11. With FRED, and
 * under some emulators, it leaves both alone. */
static bool calls_mark_registers;

/* clang-format off */
ARCH_FUNCTION(arch_system_call,
    "mov %rdi, %rax\n"
    "mov %rsi, %rdi\n"
    "mov %rdx, %rsi\n"
    "mov %rcx, %rdx\n"
    "mov %r8, %r10\n"
    "mov %r9, %r8\n"
    "mov 8(%rsp), %r9\n"
    "syscall\n"
    "ret\n");

ARCH_FUNCTION(arch_call_on_stack,
    "push %rbp\n"
    ".cfi_def_cfa_offset 16\n"
    ".cfi_offset %rbp, -16\n"
    "mov %rsp, %rbp\n"
    ".cfi_def_cfa_register %rbp\n"
    "mov %rdx, %rsp\n"
    "call *%rsi\n"
    "leave\n"
    ".cfi_def_cfa %rsp, 8\n"
    "ret\n");

ARCH_FUNCTION(arch_clone,
    "mov %rcx, %r9\n"
    "mov $56, %eax\n" /* clone */
    "syscall\n"
    "test %rax, %rax\n"
    "jz 1f\n"
    "ret\n"
    "1: .cfi_undefined %rip\n"
    "mov %r9, %rdi\n"
    "call *%rdx\n"
    "xor %edi, %edi\n"
    "mov $60, %eax\n" /* exit */
    "syscall\n");
/* clang-format on */

void arch_init(void) {
#ifndef XAGENT_AS_WITH_FRED
    long number = SYS_gettid;
    uintptr_t return_address = 0;
    __asm__ volatile("syscall" : "+a"(number), "+c"(return_address) : : "r11");
    calls_mark_registers = return_address != 0;
#endif
}

enum arch_position arch_position_of(const ucontext_t *context, arch_memory_reader *read_memory) {
    if (!calls_mark_registers)
        return arch_position_by_instruction(context, read_memory);
    const greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_R11] != registers[REG_EFL])
        return ARCH_IN_USER_CODE;
    if (registers[REG_RCX] == registers[REG_RIP] + SYSCALL_INSTRUCTION_SIZE)
        return ARCH_IN_RESTARTED_CALL;
    if (registers[REG_RCX] != registers[REG_RIP])
        return ARCH_IN_USER_CODE;
    return registers[REG_RAX] == -EINTR ? ARCH_IN_INTERRUPTED_CALL : ARCH_AFTER_CALL;
}

void arch_mend_moved_context(ucontext_t *moved, intptr_t shift) {
    if (moved->uc_mcontext.fpregs != NULL)
        moved->uc_mcontext.fpregs = (void *)((char *)moved->uc_mcontext.fpregs + shift);
}

uintptr_t arch_first_argument(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RDI];
}

uintptr_t arch_program_counter(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

uintptr_t arch_stack_pointer(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

void arch_interrupt_call(ucontext_t *context) {
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_INSTRUCTION_SIZE;
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
}

void arch_make_context(const struct arch_registers *registers, ucontext_t *context) {
    context->uc_mcontext = (mcontext_t){0};
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)registers->program_counter;
    context->uc_mcontext.gregs[REG_RSP] = (greg_t)registers->stack_pointer;
    context->uc_mcontext.gregs[REG_RBP] = (greg_t)registers->frame_pointer;
}
#endif
