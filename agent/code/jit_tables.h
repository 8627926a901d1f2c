/* Remembers which generated functions a JIT has registered unwind tables for. Nothing is mapped
 * until the first. Signal-safe, with all signals blocked; jit_tables_find takes no lock.
 *
 * A JIT registers with __register_frame or a twin, as LLVM does. Up to 262,000 functions are
 * known at once, each with an entry of up to 8 KiB. */
#ifndef XAGENT_AGENT_CODE_JIT_TABLES_H
#define XAGENT_AGENT_CODE_JIT_TABLES_H

#include "unwind/unwind.h"

/* A table is a whole .eh_frame, as libgcc takes it, or one FDE, as LLVM's libunwind does. A list
 * holds pointers to tables, and ends with NULL. Either is known by its address. */
void jit_tables_add(uintptr_t address, bool is_list);
void jit_tables_remove(uintptr_t address);

bool jit_tables_find(uintptr_t address, struct unwind_generated *function);

void jit_tables_after_fork(void);

#endif
