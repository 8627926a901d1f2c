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

/* Warns that the debug data contradicts the symbol table, which is then believed. */
void debug_info_report_conflict(struct debug_info *info);

/* One function's claim to some code. Folded code has several. */
struct debug_function {
    size_t unit;
    size_t scope;
};

/* Fills `functions` with those that claim `address`, in one unit or all, and counts them. */
size_t debug_info_functions_at(struct debug_info *info, uint64_t address, bool in_all_units,
                               struct debug_function *functions, size_t limit);
struct symbol_frame debug_info_describe(struct debug_info *info, struct debug_function function);
/* As debug_info_resolve, with the address taken as that function's. */
size_t debug_info_resolve_in(struct debug_info *info, struct debug_function function,
                             uint64_t address, struct symbol_frame *frames);
/* See symbol_module_callee. */
const char *debug_info_callee(struct debug_info *info, struct debug_function function,
                              uint64_t address);

enum debug_answer { DEBUG_NO, DEBUG_YES, DEBUG_UNKNOWN };

/* Whether the source defines a function for `symbol`, which then fills `frame`. This looks in the
 * unit of `address`, and with `in_all_units` in the others, unless they are too large for that. */
enum debug_answer debug_info_find_definition(struct debug_info *info, uint64_t address,
                                             const char *symbol, bool in_all_units,
                                             struct symbol_frame *frame);

/* Adds the extents of the real function at `address`, if there is one. */
void debug_info_function_ranges(struct debug_info *info, uint64_t address,
                                struct range_index *ranges);

#endif
