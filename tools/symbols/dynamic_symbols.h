/* A module's exported symbols, where no section header leads to them. Each call returns NULL, or a
 * file with just a .dynsym section, which the caller closes. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_DYNAMIC_SYMBOLS_H
#define XAGENT_TOOLS_SYMBOLS_DYNAMIC_SYMBOLS_H

#include "tools/symbols/elf_file.h"
#include "tools/symbols/types.h"

/* Through PT_DYNAMIC. NULL if the binary has a .dynsym section. */
struct elf_file *dynamic_symbols_from_segments(const struct elf_file *binary);

struct elf_file *dynamic_symbols_from_recording(const struct symbol_exports *exports);

/* Whether the file's dynamic symbols are the recorded ones, with their addresses and sizes. */
bool dynamic_symbols_match(const struct elf_file *binary, const struct symbol_exports *exports);

#endif
