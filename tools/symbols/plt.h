/* Names the stubs through which calls leave a module. Each is decoded, as the order of the stubs
 * differs from linker to linker. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_PLT_H
#define XAGENT_TOOLS_SYMBOLS_PLT_H

#include "tools/symbols/elf_file.h"

struct plt_target {
    const char *symbol; /* points into the binary; NULL if an ifunc resolver picks the target */
    uint64_t resolver;
};

/* Starts as {0}. */
struct plt {
    struct range_index stubs; /* the values are positions in `targets` */
    ARRAY(struct plt_target) targets;
};

void plt_load(struct plt *plt, const struct elf_file *binary);
void plt_free(struct plt *plt);

#endif
