/* Follows the tables that a JIT has registered for its code. Signal-safe. */
#ifndef XAGENT_UNWIND_GENERATED_H
#define XAGENT_UNWIND_GENERATED_H

#include "unwind/step.h"

/* RULE_NO_TABLE if no registered entry covers the address. */
unwind_rule generated_rule(const struct unwind_space *space, uintptr_t address);

/* Applies the entry's whole row, and keeps every register that it can. */
enum step_result generated_step(struct memory *memory, struct registers *registers);

#endif
