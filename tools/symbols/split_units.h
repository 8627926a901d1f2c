/* Finds the split units of a file's skeleton units. Not signal-safe.
 *
 * .dwo files, and the object files of -gsplit-dwarf=single, are sought where they were built
 * (also under --sysroot), beside the binary and in each --debug-dir. A package is NAME.dwp
 * beside the binary or its debug file, or has any name in a --debug-dir. This needs /proc, and
 * elfutils 0.188 or later. */
#ifndef XAGENT_TOOLS_SYMBOLS_SPLIT_UNITS_H
#define XAGENT_TOOLS_SYMBOLS_SPLIT_UNITS_H

#include "tools/base/map.h"
#include "tools/symbols/context.h"
#include "tools/symbols/split_link.h"

/* Set the first two fields, and leave the others 0. */
struct split_units {
    struct symbol_context *context;
    const struct elf_file *file;
    ARRAY(struct elf_file *) packages;
    ARRAY(struct split_link) links;
    struct map link_by_skeleton;
    bool has_opened_packages;
    bool has_warned;
};

/* The root of the split unit. It is `root` itself if that is no skeleton, or, with a warning, if
 * the unit is not found. */
Dwarf_Die split_units_find(struct split_units *units, Dwarf_Die *root);
void split_units_close(struct split_units *units);

#endif
