/* Reads unwind tables with libunwind. It is used as if on another process, so that it reads memory
 * and finds tables only through us: its local mode is not signal-safe. All but library_load is
 * signal-safe, and must run with all signals blocked. */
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
