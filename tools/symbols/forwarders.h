/* Functions whose whole code is one jump. gcc leaves one in place of a function that it folded, if
 * the program may compare its address. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_FORWARDERS_H
#define XAGENT_TOOLS_SYMBOLS_FORWARDERS_H

#include "tools/symbols/symbol_table.h"

/* Steps to the next function that only jumps to `target`, from NULL to the first. They come from
 * the target's own source file, so only its neighbours in the table are tried. */
const struct elf_symbol *forwarders_next(const struct symbol_table *table,
                                         const struct elf_file *binary,
                                         const struct elf_symbol *target,
                                         const struct elf_symbol *previous);

#endif
