/* The functions in a module's ELF symbol tables. A table starts as {0}: add the files, finish it,
 * then search. Names point into the files, which must stay open. Not signal-safe.
 *
 * A symbol names only the addresses within its size, so a stripped function never takes a
 * neighbour's name. A symbol without a size covers the unwind entry that starts at it. Where
 * there is no entry, a global function of an unstripped file reaches to the next symbol. So does
 * a label of assembly that has no .type, even that of a loop (labels.h).
 *
 * Among aliases, the one with the fewest leading underscores wins, then global over weak over
 * local, then the shortest: malloc, not __libc_malloc. Static functions of one name stay apart. */
#ifndef XAGENT_TOOLS_SYMBOLS_SYMBOL_TABLE_H
#define XAGENT_TOOLS_SYMBOLS_SYMBOL_TABLE_H

#include "tools/base/map.h"
#include "tools/symbols/elf_file.h"
#include "tools/symbols/unwind_table.h"

enum symbol_version { VERSION_NONE, VERSION_DEFAULT, VERSION_OLD };

struct elf_symbol {
    const char *name;
    const char *source; /* the file of a static function, without its folder; else NULL */
    uint64_t start;
    uint64_t size;
    uint32_t next_namesake; /* a function with parts or clones forms a ring with its namesakes */
    uint32_t first_alias;
    uint32_t alias_count;
    uint8_t binding;
    uint8_t version; /* enum symbol_version, as far as the dynamic table says */
    bool may_extend; /* it has no size, but the table is complete enough to reach to the next */
};

struct symbol_table {
    /* Once finished: ascending, and of the aliases of an address only the best. */
    ARRAY(struct elf_symbol) symbols;
    ARRAY(struct elf_symbol) aliases; /* the others */
    struct map names;                 /* filled at its first use */
    struct map ada_packages;          /* the outermost ones, by name */
    struct range_index extents;
    struct range_index gaps; /* from each symbol without a size to the next symbol */
    bool linked;             /* whether `next_namesake` is set, which waits for its first use */
};

/* Adds the sections of `type`: SHT_SYMTAB or SHT_DYNSYM. False if one of them is corrupt. */
bool symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type);
void symbol_table_finish(struct symbol_table *table, const struct elf_file *file);

/* The symbol whose extent holds `address`: never merely the nearest. NULL if there is none.
 * `unwind` gives an extent to symbols that state none. */
const struct elf_symbol *symbol_table_find(const struct symbol_table *table,
                                           struct unwind_table *unwind, uint64_t address);

/* Number 0 is `symbol` itself, and its aliases follow, up to number `alias_count`. */
const struct elf_symbol *symbol_table_alias(const struct symbol_table *table,
                                            const struct elf_symbol *symbol, size_t number);

/* Whether any function has this name, apart from a suffix. */
bool symbol_table_has_name(struct symbol_table *table, const char *name);

/* Whether `symbol` belongs to a package whose source is Ada. */
bool symbol_table_is_ada(const struct symbol_table *table, const struct elf_symbol *symbol);

/* The one symbol that stands for a function, its cold parts and its clones. */
const struct elf_symbol *symbol_table_original(struct symbol_table *table,
                                               const struct elf_symbol *symbol);
/* Adds the extents of the parts of a function that `symbol` is one of. */
void symbol_table_function_ranges(struct symbol_table *table, const struct elf_symbol *symbol,
                                  struct range_index *ranges);

void symbol_table_free(struct symbol_table *table);

#endif
