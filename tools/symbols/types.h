/* What a symbolizer is given and what it answers. symbols.h has the functions, and says who owns
 * what. Only data, so signal safety does not arise. */
#ifndef XAGENT_TOOLS_SYMBOLS_TYPES_H
#define XAGENT_TOOLS_SYMBOLS_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbolizer_options {
    const char *sysroot; /* where the recorded paths are found; NULL for / */
    const char *const *debug_dirs;
    size_t debug_dir_count;
    /* Gets a sentence that says what went wrong, with which file, and the remedy. */
    void (*warn)(void *context, const char *message);
    void *context;
};

/* A copy of a module's dynamic symbol table, followed by its strings. All 0 if there is none. */
struct symbol_exports {
    const uint8_t *bytes;
    size_t size;
    size_t symbols_size;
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
    struct symbol_exports exports;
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
    /* Where several functions share the code, `frames` name them all, and each has a chain here. */
    const struct symbol_chain *candidates;
    size_t candidate_count;
    /* The whole name of the function that the instruction calls. NULL if unknown or not asked. */
    const char *callee;
};

/* A process that ran code outside any file. */
struct symbol_process_identity {
    uint64_t pid;
    const char *working_directory;
    /* On CLOCK_REALTIME. They tell its files from those of another process with the same pid. */
    uint64_t started_ns;
    uint64_t ended_ns; /* 0 if it was not seen to end */
};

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

#endif
