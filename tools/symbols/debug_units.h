/* Opens DWARF, with the files that it refers to, and finds the unit of an address. For the
 * debug_*.c files only. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_DEBUG_UNITS_H
#define XAGENT_TOOLS_SYMBOLS_DEBUG_UNITS_H

#include <elfutils/libdw.h>

#include "tools/symbols/context.h"
#include "tools/symbols/split_units.h"

struct debug_units {
    struct symbol_context *context;
    const struct elf_file *file;
    Dwarf *dwarf;
    struct elf_file *shared_file; /* made by dwz */
    Dwarf *shared_dwarf;
    struct split_units split;
    ARRAY(Dwarf_Die) roots;        /* with split DWARF, the skeletons */
    struct range_index by_address; /* the values are positions in `roots` */
    struct map source_ids;
    ARRAY(const char *) sources;
    struct map file_table_ids;
    ARRAY(Dwarf_Files *) file_tables; /* of the misread units */
    bool warned_of_damage;
};

/* False, with a warning, if the DWARF cannot be used. Call debug_units_close either way. */
bool debug_units_open(struct debug_units *units, struct symbol_context *context,
                      const struct elf_file *file);
void debug_units_close(struct debug_units *units);

/* Warns, once a file, with libdw's last error. */
void debug_units_report_damage(struct debug_units *units);

/* The root that has the unit's functions: that in its .dwo file, if it has one. */
Dwarf_Die debug_units_contents(struct debug_units *units, Dwarf_Die *root);

/* libdw takes a DWARF 4 skeleton that has children, as with clang's -fsplit-dwarf-inlining, for a
 * split unit. It then finds neither its .dwo file nor its lines. */
bool debug_units_is_misread(const struct debug_units *units, Dwarf_Die *root);

/* The files of the unit's line table, or NULL. */
Dwarf_Files *debug_units_files(struct debug_units *units, Dwarf_Die *root);

/* Adds the ranges of `die` that hold code, and so not those of functions that were dropped. */
void debug_units_add_ranges(struct debug_units *units, Dwarf_Die *die, struct range_index *index,
                            size_t value);

/* The whole path for a name from the line table of `root`. It belongs to the context. */
const char *debug_units_source(struct debug_units *units, Dwarf_Die *root, const char *name);
/* The same for DW_AT_decl_file or DW_AT_call_file. NULL, also as `attribute`, is none. */
const char *debug_units_source_of(struct debug_units *units, Dwarf_Attribute *attribute);

/* The value of a constant attribute, or 0, also for NULL. */
uint32_t debug_number(Dwarf_Attribute *attribute);

#endif
