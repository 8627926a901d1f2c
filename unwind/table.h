/* Chooses who reads the unwind tables: libunwind for UNWIND_DWARF, and otherwise our own decoder,
 * which also stands in where libunwind is not at hand, and reads all copied tables. Signal-safe.
 *
 * A table is read only when the rule cache misses, so a warm walk costs the same in both modes.
 * Rows that fit no rule are applied directly in each walk: PLT stubs, realigned stacks and
 * OpenSSL's expressions. If such a row needs a register that rules do not keep, as the loader's
 * lazy resolver does, the walk starts again and keeps them all.
 *
 * The decoder does not follow expressions with branches or rare operators. None of 482 of
 * Debian's libraries has one, and a report that meets one suggests --unwind dwarf.
 *
 * tests/unit/unwind_step_test.c checks both readers against a shadow stack after every
 * instruction. tests/e2e/test_unwind_alone.py compares them with plain libunwind on the same
 * samples of real programs, and with libgcc on aarch64. Both fail if a walk in dwarf mode
 * reaches the decoder. `make fuzz` compares cold and warm walks on corrupt stacks, tables and
 * code. */
#ifndef XAGENT_UNWIND_TABLE_H
#define XAGENT_UNWIND_TABLE_H

#include "unwind/copied_table.h"
#include "unwind/library.h"
#include "unwind/setup.h"

static inline bool table_is_read_by_libunwind(void) {
    return unwind_known.mode == UNWIND_DWARF && library_is_usable();
}

/* Among the entries that are the decoder's to read. */
static inline bool table_find_entry(const struct unwind_module *module, uintptr_t address,
                                    struct fde *fde) {
    return (!table_is_read_by_libunwind() && eh_frame_find(module, address, fde)) ||
           copied_table_find(module, address, fde);
}

/* Unless there is no entry, row->function and row->is_signal_frame are set. */
static inline enum row_status table_find_row(const struct unwind_module *module, uintptr_t address,
                                             struct row *row) {
    enum row_status status =
        table_is_read_by_libunwind() ? library_find_row(module, address, row) : ROW_NO_ENTRY;
    struct fde fde;
    if (status != ROW_NO_ENTRY || !table_find_entry(module, address, &fde))
        return status;
    return row_find(&fde, address, row) ? ROW_FOUND : ROW_MALFORMED;
}

/* Applies the table's whole row, and keeps every register that it can. */
static inline enum step_result table_step(struct memory *memory, const struct unwind_module *module,
                                          struct registers *registers) {
    enum step_result result =
        table_is_read_by_libunwind() ? library_step(memory, module, registers) : STEP_NO_TABLE;
    struct fde fde;
    if (result != STEP_NO_TABLE || !table_find_entry(module, step_table_address(registers), &fde))
        return result;
    return step_by_row(memory, &fde, registers);
}

#endif
