/* The part of arch.h that is particular to aarch64. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_ARCH_AARCH64_H
#define XAGENT_AGENT_BASE_ARCH_AARCH64_H

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_AUDIT_ID 0xc00000b7U
#define ARCH_VDSO_CLOCK_GETTIME "__kernel_clock_gettime"

/* The registers hold for as long as the calling function has not returned. */
#define ARCH_CAPTURE_REGISTERS(registers)                                                      \
    __asm__ volatile("adr %0, .\n mov %1, sp\n mov %2, x29\n mov %3, x30"                      \
                     : "=&r"((registers)->program_counter), "=&r"((registers)->stack_pointer), \
                       "=&r"((registers)->frame_pointer), "=&r"((registers)->link))

#endif
