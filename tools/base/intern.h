/* Keeps one copy of each distinct string or run of bytes, and numbers them from 0 in the order of
 * arrival. A table starts as {0} and owns its copies until intern_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_INTERN_H
#define XAGENT_TOOLS_BASE_INTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/base/arena.h"
#include "tools/base/map.h"
#include "tools/base/memory.h"

struct interned {
    const char *text; /* followed by a NUL; never moves */
    size_t size;
};

struct intern_table {
    ARRAY(struct interned) entries; /* by id */
    struct map ids;
    struct arena arena;
};

uint32_t intern_id(struct intern_table *table, const void *bytes, size_t size);

bool intern_has(const struct intern_table *table, const char *text);

/* The table's copy. Equal strings get the same pointer, so pointers can be compared and hashed. */
const char *intern_bytes(struct intern_table *table, const void *bytes, size_t size);
/* The same for a terminated string. NULL gives NULL. */
const char *intern_string(struct intern_table *table, const char *text);

void intern_free(struct intern_table *table);

#endif
