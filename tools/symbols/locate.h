/* Finds the files of a module, and accepts only those that can be shown to belong to it. Each call
 * returns NULL or a file that the caller closes, and warns of files that it had to pass over.
 * Not signal-safe.
 *
 * The places are tried in this order:
 * 1. The binary: the recorded path, under --sysroot and then on this machine. The debug data:
 *    the binary itself.
 * 2. Each --debug-dir. The binary: .build-id/ab/cdef, PATH, NAME. The debug file:
 *    .build-id/ab/cdef.debug, the debug link's name, NAME.debug, NAME, each also under the
 *    binary's folder.
 * 3. /usr/lib/debug/.build-id/; for the debug file, under --sysroot and on this machine.
 * 4. The debug link: beside the binary, in .debug/, and under /usr/lib/debug.
 * 5. Any file with the build id, at any depth in a --debug-dir.
 * 6. debuginfod.
 *
 * A file must have the recorded build id, or without one the recorded size and time. If a
 * library without a build id was gone before its first sample, the same exported symbols must
 * do, with a warning. Only regular files are opened, and symbolic links and .. inside a sysroot
 * stay inside it. */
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
