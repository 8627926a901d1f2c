/* Finds the files of a module, and accepts only those that can be shown to belong to it. Each call
 * returns NULL or a file that the caller closes, and warns of files that it had to pass over.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_LOCATE_H
#define XAGENT_TOOLS_SYMBOLS_LOCATE_H

#include "tools/symbols/context.h"
#include "tools/symbols/elf_file.h"

/* The file that was loaded. If the recorded path does not lead to it, `*problem` says why. */
struct elf_file *locate_binary(struct symbol_context *context,
                               const struct symbol_module_identity *identity, const char **problem);

/* A separate file with its DWARF or its full symbol table. `binary` may be NULL. */
struct elf_file *locate_debug_file(struct symbol_context *context,
                                   const struct symbol_module_identity *identity,
                                   const struct elf_file *binary);

/* The file to which dwz moved what `user` shares with others. `link` is how `user` names it. */
struct elf_file *locate_shared_debug_file(struct symbol_context *context,
                                          const struct symbol_module_identity *link,
                                          const struct elf_file *user);

#endif
