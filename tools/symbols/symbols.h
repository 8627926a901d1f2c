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
    uint32_t line;
    const char *file;
    uint64_t start; /* ELF address of the function's entry; 0 if inlined or unknown */
    bool inlined;
    bool named;
};

enum { SYMBOL_MAX_FRAMES = 255 };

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

/* A process that ran code outside any file. */
struct symbol_process_identity {
    uint64_t pid;
    const char *working_directory;
    /* On CLOCK_REALTIME. They tell its files from those of another process with the same pid. */
    uint64_t started_ns;
    uint64_t ended_ns; /* 0 if it was not seen to end */
};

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

struct symbol_code_range {
    uint64_t start; /* ELF address */
    const uint8_t *bytes;
    size_t size;
};

struct symbol_code {
    uint16_t machine; /* ELF e_machine */
    /* Ascending. A function with a cold part has several. */
    const struct symbol_code_range *ranges;
    size_t count;
};

/* The machine code of the real function that holds `address`. False if the module has no file
 * with code, or nothing says where the function begins and ends. */
bool symbol_module_function_code(struct symbol_module *module, uint64_t address,
                                 struct symbol_code *code);

#endif
