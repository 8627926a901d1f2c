#include "tools/base/map.h"

#include <stdlib.h>

#include "tools/base/memory.h"

enum { FIRST_CAPACITY = 8 };

struct __attribute__((packed, aligned(4))) map_entry {
    uint64_t first;
    uint64_t second;
    uint32_t stored; /* the value plus 1; 0 in a free entry */
};

static uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93U;
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93U;
    return value ^ (value >> 32);
}

uint64_t map_hash(uint64_t first, uint64_t second) {
    /* Address randomisation supplies the seed. */
    static const char seed = 0;
    return mix(mix(first ^ (uintptr_t)&seed) + second);
}

static struct map_entry *probe(const struct map *map, uint64_t first, uint64_t second) {
    size_t mask = map->capacity - 1;
    for (size_t index = map_hash(first, second) & mask;; index = (index + 1) & mask) {
        struct map_entry *entry = &map->entries[index];
        if (entry->stored == 0 || (entry->first == first && entry->second == second)) {
            return entry;
        }
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity > 0 ? old.capacity * 2 : FIRST_CAPACITY;
    map->entries = memory_zeroed(map->capacity, sizeof(*map->entries));
    for (size_t index = 0; index < old.capacity; index++) {
        const struct map_entry *entry = &old.entries[index];
        if (entry->stored != 0) {
            *probe(map, entry->first, entry->second) = *entry;
        }
    }
    free(old.entries);
}

static struct map_entry *find_or_add(struct map *map, uint64_t first, uint64_t second,
                                     size_t value) {
    if (map->count * 4 >= map->capacity * 3) {
        grow(map);
    }
    struct map_entry *entry = probe(map, first, second);
    if (entry->stored == 0) {
        *entry = (struct map_entry){first, second, (uint32_t)value + 1};
        map->count++;
    }
    return entry;
}

uint32_t map_find(const struct map *map, uint64_t first, uint64_t second) {
    return map->count == 0 ? MAP_ABSENT : probe(map, first, second)->stored - 1;
}

uint32_t map_intern(struct map *map, uint64_t first, uint64_t second, size_t value) {
    return find_or_add(map, first, second, value)->stored - 1;
}

void map_set(struct map *map, uint64_t first, uint64_t second, size_t value) {
    find_or_add(map, first, second, value)->stored = (uint32_t)value + 1;
}

/* Later entries of the run move up, so that no search stops at the gap. */
void map_remove(struct map *map, uint64_t first, uint64_t second) {
    struct map_entry *gap = map->count > 0 ? probe(map, first, second) : NULL;
    if (gap == NULL || gap->stored == 0) {
        return;
    }
    size_t mask = map->capacity - 1;
    size_t place = (size_t)(gap - map->entries);
    for (size_t next = (place + 1) & mask; map->entries[next].stored != 0;
         next = (next + 1) & mask) {
        const struct map_entry *entry = &map->entries[next];
        if (((next - map_hash(entry->first, entry->second)) & mask) >= ((next - place) & mask)) {
            map->entries[place] = *entry;
            place = next;
        }
    }
    map->entries[place].stored = 0;
    map->count--;
}

void map_free(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}
