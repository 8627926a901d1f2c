/* A module's DWARF: inline chains and lines. Units are indexed by address up front; all else is
 * parsed when an address first falls into it. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_DEBUG_INFO_H
#define XAGENT_TOOLS_SYMBOLS_DEBUG_INFO_H

#include "tools/symbols/context.h"
#include "tools/symbols/elf_file.h"
#include "tools/symbols/symbol_table.h"

struct debug_info;

/* `file` and the tables must outlive the result. NULL, with a warning, if it cannot be read. */
struct debug_info *debug_info_open(struct symbol_context *context, const struct elf_file *file,
                                   const struct symbol_table *symbols, struct unwind_table *unwind);
void debug_info_close(struct debug_info *info);

/* Fills `frames`, innermost first, and returns their number: 1 to SYMBOL_MAX_FRAMES. The last one
 * is not `named` if DWARF knows no function here; it may have a line all the same. */
size_t debug_info_resolve(struct debug_info *info, uint64_t address, struct symbol_frame *frames);

/* Adds the extents of the real function at `address`, if there is one. */
void debug_info_function_ranges(struct debug_info *info, uint64_t address,
                                struct range_index *ranges);

#endif
