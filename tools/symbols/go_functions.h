/* Names, lines and inlined calls from the table that Go's runtime needs for itself, and that
 * stripping therefore leaves in place. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_GO_FUNCTIONS_H
#define XAGENT_TOOLS_SYMBOLS_GO_FUNCTIONS_H

#include "agent/shared/go_table.h"
#include "tools/symbols/context.h"
#include "tools/symbols/elf_file.h"

/* The table is empty if the file has none that we know. It points into the file. */
void go_functions_load(struct go_table *table, const struct elf_file *file);

/* Fills `frames`, innermost first, and returns their number: 0 outside Go's code, and at most
 * SYMBOL_MAX_FRAMES. */
size_t go_functions_resolve(const struct go_table *table, struct symbol_context *context,
                            uint64_t address, struct symbol_frame *frames);

#endif
