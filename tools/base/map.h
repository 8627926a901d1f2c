/* A hash map from a pair of 64-bit numbers to a 32-bit one, usually an index into the caller's own
 * array. It starts as {0}. It has no iteration, so no output depends on its order.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_MAP_H
#define XAGENT_TOOLS_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

/* What map_find gives for a missing key. It cannot be stored. */
#define MAP_ABSENT UINT32_MAX

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity;
};

uint32_t map_find(const struct map *map, uint64_t first, uint64_t second);

/* Stores `value` unless the key is there already, and returns what the key then maps to. So with
 * an array's count as `value`, a result equal to it means: append the new item. */
uint32_t map_intern(struct map *map, uint64_t first, uint64_t second, size_t value);

/* Stores `value`, in place of any earlier one. */
void map_set(struct map *map, uint64_t first, uint64_t second, size_t value);

void map_remove(struct map *map, uint64_t first, uint64_t second);

void map_free(struct map *map);

/* Seeded anew in each run, so that no file can be made to collide. */
uint64_t map_hash(uint64_t first, uint64_t second);

#endif
