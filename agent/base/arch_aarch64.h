/* The part of arch.h that is particular to aarch64. Signal-safe.
 *
 * Under qemu-user, a thread that blocks all signals may go unsampled after a SIGURG of the host's.
 */
#ifndef XAGENT_AGENT_BASE_ARCH_AARCH64_H
#define XAGENT_AGENT_BASE_ARCH_AARCH64_H

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_AUDIT_ID 0xc00000b7U
#define ARCH_VDSO_CLOCK_GETTIME "__kernel_clock_gettime"

#define ARCH_RED_ZONE 0
#define ARCH_CONTEXT_IN_FRAME 128

/* `hint 34` is `bti c`: where branch targets are checked, the kernel enters a handler as an
 * indirect call does. Other CPUs ignore it. */
/* clang-format off */
#define ARCH_FUNCTION(name, body) \
    __asm__(".pushsection .text." #name ",\"ax\",%progbits\n.globl " #name "\n.hidden " #name "\n" \
            ".type " #name ",%function\n.balign 4\n" #name ":\n.cfi_startproc\nhint 34\n" body \
            ".cfi_endproc\n.size " #name ",.-" #name "\n.popsection")

/* The frame starts with the siginfo and the context, whether or not the action asked for them. */
#define ARCH_SIGNAL_ENTRY(name, function) \
    ARCH_FUNCTION(name, \
        "mov x3, sp\n" \
        "mov x1, sp\n" \
        "add x2, sp, 128\n" \
        "stp x0, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset x30, -8\n" \
        "bl " #function "\n" \
        "mov x16, x0\n" \
        "ldp x0, x30, [sp], 16\n.cfi_def_cfa_offset 0\n.cfi_restore x30\n" \
        "cbnz x16, 1f\n" \
        "ret\n" \
        "1: add x29, x29, x1\n" \
        "add sp, sp, x1\n" \
        "mov x1, sp\n" \
        "add x2, sp, 128\n" \
        "br x16\n")
/* clang-format on */

#define ARCH_ALIGNS_STACK

/* The registers hold for as long as the calling function has not returned. */
#define ARCH_CAPTURE_REGISTERS(registers)                                                      \
    __asm__ volatile("adr %0, .\n mov %1, sp\n mov %2, x29\n mov %3, x30"                      \
                     : "=&r"((registers)->program_counter), "=&r"((registers)->stack_pointer), \
                       "=&r"((registers)->frame_pointer), "=&r"((registers)->link))

#endif
