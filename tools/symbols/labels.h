/* Assembly's labels, which have no type and no size. They name only code that nothing else
 * describes, as there a function cannot be told from a loop. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_LABELS_H
#define XAGENT_TOOLS_SYMBOLS_LABELS_H

#include "tools/symbols/symbol_table.h"

struct label {
    const char *name; /* NULL for a symbol that only ends the label before it */
    uint64_t start;
    bool is_global;
};

/* Starts as {file}, which may be NULL, and is read on the first search. */
struct labels {
    const struct elf_file *file;
    bool loaded;
    ARRAY(struct label) all;
    struct range_index extents; /* the values are positions in `all` */
};

/* The extent from the label before `address` to the next symbol, or NULL. */
const struct range *labels_find(struct labels *labels, const struct symbol_table *symbols,
                                struct unwind_table *unwind, uint64_t address);
void labels_free(struct labels *labels);

#endif
