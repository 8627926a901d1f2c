/* The part of arch.h that is particular to x86-64. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_ARCH_X86_64_H
#define XAGENT_AGENT_BASE_ARCH_X86_64_H

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_AUDIT_ID 0xc000003eU
#define ARCH_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"

#define ARCH_RED_ZONE 128
#define ARCH_CONTEXT_IN_FRAME 8

/* clang-format off */
#define ARCH_FUNCTION(name, body) \
    __asm__(".pushsection .text." #name ",\"ax\",@progbits\n.globl " #name "\n.hidden " #name "\n" \
            ".type " #name ",@function\n" #name ":\n.cfi_startproc\n" body ".cfi_endproc\n" \
            ".size " #name ",.-" #name "\n.popsection")

/* The kernel enters a handler without a call, so a ret would take one of the host's calls off the
 * CPU's last-branch stack. The entry leaves by a jump, and itself pops the shadow stack if there is
 * one: without one, rdssp leaves its register alone. */
#define ARCH_SIGNAL_ENTRY(name, function) \
    ARCH_FUNCTION(name, \
        "mov %rsp, %rcx\n" \
        "push %rdi\n.cfi_adjust_cfa_offset 8\n" \
        "push %rsi\n.cfi_adjust_cfa_offset 8\n" \
        "push %rdx\n.cfi_adjust_cfa_offset 8\n" \
        "call " #function "\n" \
        "mov %rax, %r11\n" \
        "mov %rdx, %rcx\n" \
        "pop %rdx\n.cfi_adjust_cfa_offset -8\n" \
        "pop %rsi\n.cfi_adjust_cfa_offset -8\n" \
        "pop %rdi\n.cfi_adjust_cfa_offset -8\n" \
        "test %r11, %r11\n" \
        "jnz 1f\n" \
        "xor %eax, %eax\n" \
        "rdsspq %rax\n" \
        "test %rax, %rax\n" \
        "jz 2f\n" \
        "mov $1, %eax\n" \
        "incsspq %rax\n" \
        "2: add $8, %rsp\n.cfi_adjust_cfa_offset -8\n" \
        "notrack jmp *-8(%rsp)\n.cfi_adjust_cfa_offset 8\n" \
        "1: add %rcx, %rsi\n" \
        "add %rcx, %rdx\n" \
        "add %rcx, %rsp\n" \
        "xor %eax, %eax\n" \
        "jmp *%r11\n")
/* clang-format on */

/* qemu-user 7 enters a signal handler with the stack 8 bytes off. */
#define ARCH_ALIGNS_STACK __attribute__((force_align_arg_pointer))

/* The registers hold for as long as the calling function has not returned. */
#define ARCH_CAPTURE_REGISTERS(registers)                                                     \
    __asm__ volatile("lea 0(%%rip), %0\n mov %%rsp, %1\n mov %%rbp, %2"                       \
                     : "=&a"((registers)->program_counter), "=m"((registers)->stack_pointer), \
                       "=m"((registers)->frame_pointer))

#endif
