/* The source line of an address. For the debug_*.c files only. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_DEBUG_LINES_H
#define XAGENT_TOOLS_SYMBOLS_DEBUG_LINES_H

#include "tools/symbols/debug_units.h"
#include "tools/symbols/line_program.h"

/* Starts as {units}. */
struct debug_lines {
    struct debug_units *units;
    struct map program_ids;
    ARRAY(struct line_program) programs;
};

/* Sets the file and line of `frame`, if the unit has them. Where several functions share the code,
 * `function_line` is the line that defines the one that is meant; else it is 0. */
void debug_lines_find(struct debug_lines *lines, Dwarf_Die *root, uint64_t address,
                      uint32_t function_line, struct symbol_frame *frame);

void debug_lines_free(struct debug_lines *lines);

#endif
