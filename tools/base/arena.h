/* Many small allocations that are freed together. An arena starts as {0} and owns all that it
 * hands out, at addresses that never move, until arena_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_ARENA_H
#define XAGENT_TOOLS_BASE_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
__attribute__((returns_nonnull)) void *arena_allocate(struct arena *arena, size_t count,
                                                      size_t size);
/* The copy is followed by a NUL, so a copy of text is a string. */
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *bytes,
                                                  size_t size);
void arena_free(struct arena *arena);

#endif
