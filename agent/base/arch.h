/* What the agent needs from the CPU architecture. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_ARCH_H
#define XAGENT_AGENT_BASE_ARCH_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* Enough to start a walk in the middle of a function. */
struct arch_registers {
    uintptr_t program_counter;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
    uintptr_t link;
};

/* Where a signal found the thread. */
enum arch_position {
    ARCH_IN_USER_CODE,
    ARCH_AFTER_CALL,          /* on the way back from a system call */
    ARCH_IN_INTERRUPTED_CALL, /* asleep in one, which now fails with EINTR */
    ARCH_IN_RESTARTED_CALL,   /* asleep in one, which starts again */
};

/* Call once, at start-up. It makes a system call. */
void arch_init(void);

/* Returns -errno, and leaves errno alone. */
long arch_system_call(long number, long first, long second, long third, long fourth, long fifth,
                      long sixth);

void arch_call_on_stack(void *argument, void (*function)(void *), void *stack_top);

/* clone(2), with a new task that runs `function` on the given stack and then exits. */
long arch_clone(unsigned long flags, void *stack_top, void (*function)(void *), void *argument);

/* What a signal's entry does once its function has returned: with a handler, it moves the stack
 * pointer and the handler's arguments by `shift`, and jumps there as if the kernel had. */
struct arch_jump {
    void *handler;
    intptr_t shift;
};

/* ARCH_SIGNAL_ENTRY(name, function) defines a signal handler that calls such a function. */
typedef struct arch_jump arch_signal_function(int number, siginfo_t *info, ucontext_t *context,
                                              uintptr_t frame);

/* Mends the pointers inside a signal frame that was copied `shift` bytes away. */
void arch_mend_moved_context(ucontext_t *moved, intptr_t shift);

uintptr_t arch_stack_pointer(const ucontext_t *context);
uintptr_t arch_program_counter(const ucontext_t *context);

/* Of the system call that a signal has interrupted. */
uintptr_t arch_first_argument(const ucontext_t *context);

/* Fails instead of faulting. */
typedef bool arch_memory_reader(uintptr_t address, void *out, size_t size);

enum arch_position arch_position_of(const ucontext_t *context, arch_memory_reader *read_memory);
/* Makes an ARCH_IN_RESTARTED_CALL fail with EINTR instead. */
void arch_interrupt_call(ucontext_t *context);

void arch_make_context(const struct arch_registers *registers, ucontext_t *context);

#if defined(__x86_64__)
#include "agent/base/arch_x86_64.h"
#elif defined(__aarch64__)
#include "agent/base/arch_aarch64.h"
#else
#error "xagent runs on x86-64 and aarch64"
#endif

#endif
