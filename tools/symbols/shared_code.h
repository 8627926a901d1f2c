/* Code that several functions share, because the linker or the compiler folded identical ones.
 * Tells such functions from the aliases of one function. Not signal-safe.
 *
 * In the debug data of an optimised build, each direct call says which function it meant. The
 * joint row, "a | b", keeps the rest, such as calls through a pointer and tail calls. It has no
 * lines, unless its functions are instances of one template. Of the linkers, only gold keeps the
 * lines and inlined functions of every folded function.
 *
 * Without debug data, a C name is taken for an alias if it is weak, is versioned or starts with
 * _, or if it is global and the linker was not gold, lld or mold. A fold that leaves no symbol
 * is then missed, and so is a function that gcc replaced with a jump to its twin. */
#ifndef XAGENT_TOOLS_SYMBOLS_SHARED_CODE_H
#define XAGENT_TOOLS_SYMBOLS_SHARED_CODE_H

#include "tools/symbols/debug_info.h"

enum shared_code_linker {
    LINKER_THAT_CANNOT_FOLD,
    LINKER_THAT_FOLDS,
    LINKER_GOLD, /* also drops the symbols of the static functions that it folds */
};

struct sharer {
    struct symbol_frame frame;
    bool has_scopes; /* DWARF describes the code as this function's */
    struct debug_function function;
};

/* Starts with the first five fields set. */
struct shared_code {
    struct symbol_context *context;
    const struct symbol_table *symbols;
    struct debug_info *debug_info; /* may be NULL */
    const struct elf_file *binary; /* likewise */
    enum shared_code_linker linker;
    /* Of the latest symbol, as addresses come in order. */
    const struct elf_symbol *symbol;
    ARRAY(struct sharer) sharers;
    struct symbol_frame joint_frame;
};

enum shared_code_linker shared_code_linker_of(const struct elf_file *file);

/* Whether several functions share the code of `symbol`, which may be NULL. */
bool shared_code_is_shared(struct shared_code *shared, const struct elf_symbol *symbol);

/* The chain of an address in the symbol that was just found to be shared, with its candidates. */
struct symbol_chain shared_code_resolve(struct shared_code *shared, uint64_t address);

void shared_code_free(struct shared_code *shared);

#endif
