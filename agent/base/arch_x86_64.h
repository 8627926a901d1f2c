/* The part of arch.h that is particular to x86-64. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_ARCH_X86_64_H
#define XAGENT_AGENT_BASE_ARCH_X86_64_H

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_AUDIT_ID 0xc000003eU
#define ARCH_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"

/* The registers hold for as long as the calling function has not returned. */
#define ARCH_CAPTURE_REGISTERS(registers)                                                     \
    __asm__ volatile("lea 0(%%rip), %0\n mov %%rsp, %1\n mov %%rbp, %2"                       \
                     : "=&a"((registers)->program_counter), "=m"((registers)->stack_pointer), \
                       "=m"((registers)->frame_pointer))

#endif
