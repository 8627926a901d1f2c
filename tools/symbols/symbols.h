/* Turns addresses into functions, inline chains and lines. The one entry header of symbols/, and
 * the only user of libdw and libelf. Not signal-safe, and for one thread at a time.
 * A symbolizer owns all that it returns, until symbolizer_destroy.
 *
 * `make test ONLY=llvm_symbolizer` compares the function, file and line of every frame with
 * llvm-symbolizer's, on up to 5,000 random addresses each of libc, python3-dbg, C++ and Rust,
 * and demands that 99.9% agree. It allows for intended differences: an alias, a clone's suffix,
 * the variants of a constructor, the scopes that we add where gcc writes no linkage name, and a
 * function that gcc split and inlined back, which we show once. One difference remains: for an
 * inlined function that glibc's headers rename, we show the name in the source (openat), not the
 * linkage name (openat64). */
#ifndef XAGENT_TOOLS_SYMBOLS_SYMBOLS_H
#define XAGENT_TOOLS_SYMBOLS_SYMBOLS_H

#include "tools/symbols/types.h"

struct symbolizer;
struct symbol_module;

struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Never fails: a file that is gone, changed or corrupt gives a warning and a module whose
 * addresses all come out as module+0xOFFSET. */
struct symbol_module *symbolizer_open_module(struct symbolizer *symbolizer,
                                             const struct symbol_module_identity *identity);

/* Names run-time addresses from the perf map and the jitdump file of a process. Never fails:
 * an address that they do not cover comes out as [jit]+0xADDRESS. */
struct symbol_module *symbolizer_open_jit(struct symbolizer *symbolizer,
                                          const struct symbol_process_identity *identity);

/* Names kernel addresses from /proc/kallsyms, if this is still the boot that was recorded. Never
 * fails: otherwise there is a warning, and they come out as [kernel]+0xADDRESS. */
struct symbol_module *symbolizer_open_kernel(struct symbolizer *symbolizer, const char *boot_id);

/* Resolves ascending, distinct ELF addresses, from which the caller has already taken 1 where
 * they are return addresses. It parses only what these addresses need, and may be called again.
 * JIT and kernel modules read their files on each call, so give them all addresses at once. */
void symbol_module_resolve(struct symbol_module *module, const uint64_t *addresses, size_t count,
                           struct symbol_chain *chains);

/* For an address that is 1 below a return address: the whole name of the function that was called,
 * if the debug data has it; else NULL. A chain's candidates come with theirs. */
const char *symbol_module_callee(struct symbol_module *module, uint64_t address);

/* As symbol_module_resolve, for addresses of data in a file: each chain's one frame is the variable
 * there. */
void symbol_module_resolve_variables(struct symbol_module *module, const uint64_t *addresses,
                                     size_t count, struct symbol_chain *chains);

/* The machine code of the real function that holds `address`. False if the module has no file
 * with code, or nothing says where the function begins and ends. */
bool symbol_module_function_code(struct symbol_module *module, uint64_t address,
                                 struct symbol_code *code);

#endif
