/* A module that is an ELF file: joins what its DWARF, symbols, stubs and unwind table say.
 * symbols.h has the contracts. Not signal-safe.
 *
 * An address is named by the first of these that covers it:
 * 1. DWARF, in the binary or a debug file. Where it contradicts the symbol table, the symbol's
 *    name is shown, with a warning. gcc's -flto with -gsplit-dwarf loses the names of inlined
 *    functions, which also gets a warning.
 * 2. A PLT stub, as printf@plt.
 * 3. .symtab, else .gnu_debugdata; the dynamic symbols, with or without section headers.
 * 4. .eh_frame, which gives no name but one row for the whole function: module+0xSTART.
 * 5. Nothing: module+0xOFFSET.
 *
 * The vdso is read from its bytes in the recording. */
#ifndef XAGENT_TOOLS_SYMBOLS_ELF_MODULE_H
#define XAGENT_TOOLS_SYMBOLS_ELF_MODULE_H

#include "tools/symbols/context.h"

struct elf_module;

struct elf_module *elf_module_open(struct symbol_context *context,
                                   const struct symbol_module_identity *identity);
struct symbol_chain elf_module_resolve(struct elf_module *module, uint64_t address);
const char *elf_module_callee(struct elf_module *module, uint64_t address);
struct symbol_chain elf_module_resolve_variable(struct elf_module *module, uint64_t address);
bool elf_module_function_code(struct elf_module *module, uint64_t address,
                              struct symbol_code *code);
void elf_module_close(struct elf_module *module);

#endif
