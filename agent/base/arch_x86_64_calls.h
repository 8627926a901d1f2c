/* Recognises a system call by its instruction, for CPUs that leave no mark of one in the registers.
 * Lock-free and signal-safe.
 *
 * It cannot see a call in execute-only code, and takes a thread that is just about to make a
 * blocking call for one that sleeps in it. */
#ifndef XAGENT_AGENT_BASE_ARCH_X86_64_CALLS_H
#define XAGENT_AGENT_BASE_ARCH_X86_64_CALLS_H

#include "agent/base/arch.h"

enum { SYSCALL_INSTRUCTION_SIZE = 2 };

/* Code that cannot be read counts as ARCH_IN_USER_CODE. */
enum arch_position arch_position_by_instruction(const ucontext_t *context,
                                                arch_memory_reader *read_memory);

#endif
