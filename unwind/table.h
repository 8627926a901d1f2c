/* Chooses who reads the unwind tables: libunwind for UNWIND_DWARF, and otherwise our own decoder,
 * which also stands in where libunwind is not at hand. Signal-safe. */
#ifndef XAGENT_UNWIND_TABLE_H
#define XAGENT_UNWIND_TABLE_H

#include "unwind/library.h"
#include "unwind/setup.h"

static inline bool table_is_read_by_libunwind(void) {
    return unwind_known.mode == UNWIND_DWARF && library_is_usable();
}

/* Unless there is no entry, row->function and row->is_signal_frame are set. */
static inline enum row_status table_find_row(const struct unwind_module *module, uintptr_t address,
                                             struct row *row) {
    if (table_is_read_by_libunwind())
        return library_find_row(module, address, row);
    struct fde fde;
    if (!eh_frame_find(module, address, &fde))
        return ROW_NO_ENTRY;
    return row_find(&fde, address, row) ? ROW_FOUND : ROW_MALFORMED;
}

/* Applies the table's whole row, and keeps every register that it can. */
static inline enum step_result table_step(struct memory *memory, const struct unwind_module *module,
                                          struct registers *registers) {
    return table_is_read_by_libunwind() ? library_step(memory, module, registers)
                                        : step_by_row(memory, module, registers);
}

#endif
