/* Unpacks .gnu_debugdata: an xz-compressed ELF file with the symbols that .dynsym lacks.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_MINI_DEBUG_H
#define XAGENT_TOOLS_SYMBOLS_MINI_DEBUG_H

#include "tools/symbols/elf_file.h"

/* The caller closes the result. NULL if the section is corrupt. */
struct elf_file *mini_debug_open(Elf_Scn *section);

#endif
