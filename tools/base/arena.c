#include "tools/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/memory.h"

enum { BLOCK_SIZE = 32 << 10, LARGE_SIZE = BLOCK_SIZE / 4, ALIGNMENT = sizeof(uint64_t) };

struct arena_block {
    struct arena_block *next;
    uint64_t bytes[];
};

static char *add_block(struct arena *arena, size_t size) {
    size_t whole;
    if (__builtin_add_overflow(size, sizeof(struct arena_block), &whole)) {
        whole = SIZE_MAX;
    }
    struct arena_block *block = memory_zeroed(1, whole);
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->bytes;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size) {
    size_t wanted;
    if (__builtin_mul_overflow(count, size, &wanted)) {
        wanted = SIZE_MAX;
    }
    if (wanted > LARGE_SIZE) {
        return add_block(arena, wanted);
    }
    wanted = (wanted + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (arena->next == NULL || wanted > arena->left) {
        arena->next = add_block(arena, BLOCK_SIZE);
        arena->left = BLOCK_SIZE;
    }
    void *result = arena->next;
    arena->next += wanted;
    arena->left -= wanted;
    return result;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    void *copy = arena_allocate(arena, 1, size + 1);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

void arena_free(struct arena *arena) {
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
