/* Reads unwind tables with libunwind. It is used as if on another process, so that it reads memory
 * and finds tables only through us: its local mode is not signal-safe. All but library_load is
 * signal-safe, and must run with all signals blocked.
 *
 * On a miss, unw_reg_states_iterate lists a function's rows, and the row for the address becomes
 * a cached rule. unw_apply_reg_state steps the frames that no rule can hold. libunwind was not
 * made to run in another program's signal handler, so it is confined:
 * - It is a private copy (private_copy.h), from beside the agent or else from LD_LIBRARY_PATH
 *   and the system's folders. A host keeps its own libunwind and liblzma, and shares no lock
 *   with ours.
 * - We check each address that it reads, and bound the number of reads.
 * - Its calls of malloc, mmap, pipe2, sigprocmask and the like are redirected
 *   (library_imports.h).
 * - The layout of its rows is not public, so at start-up it must read a known table correctly.
 *   Versions 1.3, 1.6 and 1.8 do, though 1.3 only for an agent that was built with its headers.
 *
 * The decoder takes over, with a note, if libunwind is missing or fails that check, on musl, and
 * if threads were running before the agent started. It takes over silently when
 * library_imports_are_usable is false.
 *
 * libunwind 1.6 cannot read the tables of aarch64 code that signs its return addresses, nor
 * those of x86-64 functions that save vector registers; stacks are cut there. It also does not
 * check an expression's division for overflow, so a table that was made to provoke one could
 * crash the host. */
#ifndef XAGENT_UNWIND_LIBRARY_H
#define XAGENT_UNWIND_LIBRARY_H

#include "unwind/row.h"
#include "unwind/step.h"

/* Returns NULL, or a sentence that says why it is not at hand. `folder` may be NULL. */
const char *library_load(const char *folder);

bool library_is_usable(void);

/* These two need it to be usable. The row does not say where its expressions are. */
enum row_status library_find_row(const struct unwind_module *module, uintptr_t address,
                                 struct row *row);
enum step_result library_step(struct memory *memory, const struct unwind_module *module,
                              struct registers *registers);

#endif
