/* Finds the dynamic symbol table of a 64-bit object, in memory or in its file, from its PT_DYNAMIC
 * segment alone. Signal-safe if `read` is. */
#ifndef XAGENT_AGENT_SHARED_DYNAMIC_TABLE_H
#define XAGENT_AGENT_SHARED_DYNAMIC_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dynamic_object {
    bool (*read)(const void *source, uint64_t address, void *out, size_t size);
    const void *source;
    uint64_t dynamic;
    uint64_t dynamic_size;
    /* Of an object in memory: its lowest address, and what was added to its ELF addresses. */
    uint64_t start;
    uint64_t bias;
};

/* What the object lacks is 0. */
struct dynamic_table {
    uint64_t symbols;
    uint64_t names;
    uint64_t names_size;
    uint64_t gnu_hash;
    uint64_t sysv_hash;
};

struct dynamic_table dynamic_table_find(const struct dynamic_object *object);

/* The number of symbols, which only the hash tables tell. 0 if they cannot be read. */
size_t dynamic_table_count(const struct dynamic_object *object, const struct dynamic_table *table);

#endif
