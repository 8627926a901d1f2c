/* What a program's file says about profiling it. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_EXECUTABLE_H
#define XAGENT_TOOLS_SYMBOLS_EXECUTABLE_H

#include <stdbool.h>

struct executable {
    unsigned machine; /* ELF e_machine */
    bool is_64_bit;
    bool is_dynamic;
    bool uses_musl;
    bool has_unwind_table;
    bool has_symbols;
    bool has_debug_data;
    bool has_build_id;
    /* What keeps allocations from malloc's hooks. */
    bool has_own_allocator;
    bool has_sanitizer;
    bool is_go;
    bool has_cgo; /* meaningful only if it is Go */
    bool starts_jvm;
    bool has_v8;
};

/* Returns false if it is no ELF file, or cannot be read. */
bool executable_inspect(const char *path, struct executable *executable);

#endif
