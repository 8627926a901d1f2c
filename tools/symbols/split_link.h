/* Joins a skeleton unit to its split unit in a file of our choice: a .dwo file, an object file of
 * -gsplit-dwarf=single, or a .dwp package. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_SPLIT_LINK_H
#define XAGENT_TOOLS_SYMBOLS_SPLIT_LINK_H

#include <elfutils/libdw.h>

#include "tools/symbols/elf_file.h"

struct split_link {
    Dwarf_Die root; /* of the split unit */
    struct elf_file *skeleton_file;
    Dwarf *dwarf;
};

/* False if `source` does not have the unit with the skeleton's id. `file`, which holds the
 * skeleton, must outlive the link; `source` need not. */
bool split_link_open(struct split_link *link, const struct elf_file *file, Dwarf_Die *skeleton,
                     const struct elf_file *source);
void split_link_close(struct split_link *link);

#endif
