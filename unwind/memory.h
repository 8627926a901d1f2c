/* Reads stacks without faulting: directly where the memory is known to be mapped, else through a
 * window that one system call fills. Each walk has its own. Signal-safe. */
#ifndef XAGENT_UNWIND_MEMORY_H
#define XAGENT_UNWIND_MEMORY_H

#include "unwind/unwind.h"

enum { WORD_SIZE = sizeof(uintptr_t), SMALLEST_PAGE = 4096 };

/* The byte at `address`, from start up to end, can be read at `address + shift`. */
struct memory_view {
    uintptr_t start;
    uintptr_t end;
    uintptr_t shift;
};

/* What the window holds in place of a page, in a recursion with large frames. */
struct memory_pieces {
    uintptr_t first; /* its address */
    uintptr_t stride;
    size_t count;
};

struct memory {
    const struct unwind_space *space;
    struct memory_view direct;
    struct memory_view copied;
    struct memory_pieces pieces;
    uintptr_t last_miss;
    unsigned char window[SMALLEST_PAGE];
};

/* Not memcpy, which a sanitizer in the host would intercept. */
static inline uintptr_t memory_load(uintptr_t address) {
    typedef uintptr_t __attribute__((aligned(1), may_alias)) any_word;
    return *(const any_word *)address;
}

static inline bool memory_view_holds(const struct memory_view *view, uintptr_t address) {
    return address >= view->start && address < view->end && view->end - address >= WORD_SIZE;
}

static inline bool range_holds(struct unwind_range range, uintptr_t address) {
    return address >= range.start && address < range.end;
}

/* `sp` must be a real stack pointer. One that was read from a stack proves nothing: the main
 * thread's range includes pages that it has not yet grown into. */
void memory_init(struct memory *memory, const struct unwind_space *space, uintptr_t sp);

bool memory_read(struct memory *memory, uintptr_t address, uintptr_t *value);

#endif
