/* The extents of functions according to .eh_frame, which stripping leaves in place.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_UNWIND_TABLE_H
#define XAGENT_TOOLS_SYMBOLS_UNWIND_TABLE_H

#include "tools/symbols/elf_file.h"

/* Starts as {binary}, which may be NULL, and is read on the first search. */
struct unwind_table {
    const struct elf_file *binary;
    bool loaded;
    struct range_index entries;
};

const struct range *unwind_table_find(struct unwind_table *table, uint64_t address);
void unwind_table_free(struct unwind_table *table);

#endif
