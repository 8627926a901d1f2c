/* Turns addresses into functions, inline chains and lines. The one entry header of symbols/, and
 * the only user of libdw and libelf. Not signal-safe, and for one thread at a time.
 * A symbolizer owns all that it returns, until symbolizer_destroy. */
#ifndef XAGENT_TOOLS_SYMBOLS_SYMBOLS_H
#define XAGENT_TOOLS_SYMBOLS_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbolizer;
struct symbol_module;

struct symbolizer_options {
    const char *sysroot; /* where the recorded paths are found; NULL for / */
    const char *const *debug_dirs;
    size_t debug_dir_count;
    /* Gets a sentence that says what went wrong, with which file, and the remedy. */
    void (*warn)(void *context, const char *message);
    void *context;
};

/* A module as the recording knows it. */
struct symbol_module_identity {
    const char *path;
    const uint8_t *build_id;
    size_t build_id_size;
    uint64_t file_size; /* with modified_ns, stands in for a missing build id */
    uint64_t modified_ns;
    const uint8_t *image; /* the ELF bytes of a module that has no file */
    size_t image_size;
};

struct symbol_frame {
    /* Demangled and short. Without a symbol it is module+0xSTART, and `named` is false. */
    const char *name;
    const char *full_name;    /* with template and parameter lists */
    const char *linkage_name; /* as in the binary */
    /* Where the function is defined. It tells static functions of one name apart. NULL and 0
     * where unknown. */
    const char *definition_file;
    uint32_t definition_line;
    /* The position in this function: the address's line, or the call of the next inner frame. */
    const char *file;
    uint32_t line;
    uint64_t start; /* ELF address of the function's entry; 0 if inlined or unknown */
    bool inlined;
    bool named;
};

/* At least one frame: the innermost inlined function first, the real function last. */
struct symbol_chain {
    const struct symbol_frame *frames;
    size_t count;
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Never fails: a file that is gone, changed or corrupt gives a warning and a module whose
 * addresses all come out as module+0xOFFSET. */
struct symbol_module *symbolizer_open_module(struct symbolizer *symbolizer,
                                             const struct symbol_module_identity *identity);

/* Resolves ascending, distinct ELF addresses, from which the caller has already taken 1 where
 * they are return addresses. Call it once a module: it parses only what these addresses need. */
void symbol_module_resolve(struct symbol_module *module, const uint64_t *addresses, size_t count,
                           struct symbol_chain *chains);

#endif
