/* The variables in a module's ELF symbol tables. A table starts as {0}: add the files, finish it,
 * then search. Names point into the files, which must stay open. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_VARIABLES_H
#define XAGENT_TOOLS_SYMBOLS_VARIABLES_H

#include "tools/base/string_list.h"
#include "tools/symbols/elf_file.h"

struct variables {
    struct range_index extents; /* the values are indexes of `names` */
    struct string_list names;
    bool is_finished;
};

/* `file` may be NULL. */
void variables_add(struct variables *variables, const struct elf_file *file);
void variables_finish(struct variables *variables);
void variables_free(struct variables *variables);

#endif
