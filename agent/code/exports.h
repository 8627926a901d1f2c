/* Looks names up in a loaded object's dynamic symbol table, as dlsym may not be called in a
 * handler. No read faults, even if the object is unloaded meanwhile. Signal-safe. */
#ifndef XAGENT_AGENT_CODE_EXPORTS_H
#define XAGENT_AGENT_CODE_EXPORTS_H

#include "agent/code/elf_image.h"
#include "agent/shared/dynamic_table.h"

struct exports {
    uintptr_t bias;
    struct dynamic_table table;
};

struct dynamic_object exports_object_of(const struct elf_image *image);
struct exports exports_of(const struct elf_image *image);

/* Where the object's own definition lies; all zero if it has none. Names have under 64 bytes. */
struct unwind_range exports_find(const struct exports *exports, const char *name);

#endif
