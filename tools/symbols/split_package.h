/* Finds a unit in a .dwp package, by the index of DWARF 5 or of the GNU extension to DWARF 4.
 * It reads any bytes safely. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_SPLIT_PACKAGE_H
#define XAGENT_TOOLS_SYMBOLS_SPLIT_PACKAGE_H

#include <stdbool.h>

#include "tools/symbols/elf_builder.h"

/* The sections that hold functions and their names. Files and lines are the skeleton's. */
enum split_section {
    SPLIT_INFO,
    SPLIT_ABBREV,
    SPLIT_RNGLISTS,
    SPLIT_STR_OFFSETS,
    SPLIT_STR,
    SPLIT_SECTION_COUNT
};

struct split_bytes {
    const uint8_t *start;
    size_t size;
};

/* Appends to `unit` what the .dwo file with this id held, given the package's .debug_cu_index and
 * its other sections. False if it has no such unit. The caller frees `unit` either way. */
bool split_package_extract(struct split_bytes index,
                           const struct split_bytes sections[SPLIT_SECTION_COUNT], uint64_t id,
                           struct elf_bytes unit[SPLIT_SECTION_COUNT]);

#endif
