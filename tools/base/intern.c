#include "tools/base/intern.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_bytes(const char *bytes, size_t size) {
    uint64_t hash = size;
    uint64_t word;
    size_t offset = 0;
    for (; offset + sizeof(word) <= size; offset += sizeof(word)) {
        memcpy(&word, bytes + offset, sizeof(word));
        hash = map_hash(hash, word);
    }
    for (word = 0; offset < size; offset++) {
        word = word << 8 | (uint8_t)bytes[offset];
    }
    return map_hash(hash, word);
}

uint32_t intern_id(struct intern_table *table, const void *bytes, size_t size) {
    uint64_t hash = hash_bytes(bytes, size);
    for (uint64_t collisions = 0;; collisions++) {
        uint32_t id = map_intern(&table->ids, hash, collisions, table->entries.count);
        if (id == table->entries.count) {
            const char *copy = arena_copy(&table->arena, bytes, size);
            *ARRAY_APPEND(table->entries) = (struct interned){copy, size};
            return id;
        }
        const struct interned *entry = &table->entries.items[id];
        if (entry->size == size && (size == 0 || memcmp(entry->text, bytes, size) == 0)) {
            return id;
        }
    }
}

bool intern_has(const struct intern_table *table, const char *text) {
    uint64_t hash = hash_bytes(text, strlen(text));
    for (uint64_t collisions = 0;; collisions++) {
        uint32_t id = map_find(&table->ids, hash, collisions);
        if (id == MAP_ABSENT || strcmp(table->entries.items[id].text, text) == 0) {
            return id != MAP_ABSENT;
        }
    }
}

const char *intern_bytes(struct intern_table *table, const void *bytes, size_t size) {
    uint32_t id = intern_id(table, bytes, size);
    return table->entries.items[id].text;
}

const char *intern_string(struct intern_table *table, const char *text) {
    return text == NULL ? NULL : intern_bytes(table, text, strlen(text));
}

void intern_free(struct intern_table *table) {
    free(table->entries.items);
    map_free(&table->ids);
    arena_free(&table->arena);
    *table = (struct intern_table){0};
}
