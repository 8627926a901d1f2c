/* What differs between CPU architectures. Each has one file that defines these calls.
 * Signal-safe. */
#ifndef XAGENT_UNWIND_ARCH_H
#define XAGENT_UNWIND_ARCH_H

#include "unwind/unwind.h"

struct memory;

/* Registers go by their DWARF numbers. */
#if defined(__x86_64__)
enum { ARCH_FP = 6, ARCH_SP = 7, ARCH_RETURN = 16, ARCH_REGISTERS = 17 };
enum { ARCH_RED_ZONE = 128, ARCH_HAS_LINK_REGISTER = 0 };
#define ARCH_CALLEE_SAVED UINT32_C(0xf048)
/* Assembly also relies on the scratch registers that its own helpers leave alone. */
#define ARCH_MAY_OUTLIVE_CALL UINT32_C(0xff7f)
#elif defined(__aarch64__)
enum { ARCH_FP = 29, ARCH_RETURN = 30, ARCH_SP = 31, ARCH_REGISTERS = 32 };
enum { ARCH_RED_ZONE = 0, ARCH_HAS_LINK_REGISTER = 1 };
#define ARCH_CALLEE_SAVED UINT32_C(0x3ff80000)
#define ARCH_MAY_OUTLIVE_CALL ARCH_CALLEE_SAVED
#else
#error "xagent unwinds x86-64 and aarch64 only"
#endif

enum { ARCH_STACK_ALIGNMENT = 16 }; /* at a call */

#define REGISTER_BIT(number) (UINT32_C(1) << (number))
#define ALL_REGISTERS (UINT32_MAX >> (32 - ARCH_REGISTERS))

/* One frame's state. The stack and frame pointers always have a value: 0 if it was lost. */
struct registers {
    uintptr_t pc;
    bool exact;     /* pc is where a signal struck, not a return address */
    uint32_t known; /* a bit for each value that holds */
    uintptr_t value[ARCH_REGISTERS];
};

/* Removes a pointer-authentication code. Which bits that takes depends on the kernel's address
 * size, so the CPU is asked: `hint 7` is xpaclri, and does nothing where there are no such codes.
 */
static inline uintptr_t arch_strip(uintptr_t address) {
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link));
    return link;
#else
    return address;
#endif
}

/* A register that is the same in every frame of a thread, such as SVE's vector length.
 * False if the number is not that of one. */
bool arch_read_constant_register(uint64_t number, uintptr_t *value);

void arch_read_context(const ucontext_t *context, struct registers *registers);

/* Steps from the signal trampoline to the interrupted frame that the kernel saved. */
bool arch_step_signal(struct memory *memory, struct registers *registers);

/* These read machine code, through read_memory. */
bool arch_is_signal_trampoline(const struct unwind_space *space, uintptr_t pc, bool exact);
/* `target` becomes the callee of a direct call, or 0 for an indirect one. */
bool arch_follows_call(const struct unwind_space *space, uintptr_t return_address,
                       uintptr_t *target);

/* The return address of a function that is about to run its first instruction. */
uintptr_t arch_first_return_address(const struct registers *registers);

#endif
