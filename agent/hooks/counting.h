/* What the hooks that allocate and free share. Signal-safe. */
#ifndef XAGENT_AGENT_HOOKS_COUNTING_H
#define XAGENT_AGENT_HOOKS_COUNTING_H

#include "agent/heap_calls.h"

#define CALLER __builtin_return_address(0)

/* Sampling adapts to each caller. Without this, all of C++ would be one: operator new. What an
 * exception leaves here changes no weight. */
extern __thread void *operator_caller __attribute__((visibility("hidden")));

static inline void note_block(void *block, size_t size, void *caller) {
    heap_note_block(block, size, operator_caller != NULL ? operator_caller : caller);
}

/* Counts a block, unless the real function got it from another hook after `mark`. Which functions
 * do so differs between allocators. */
static inline void *count_once(struct heap_mark mark, void *block, size_t size, void *caller) {
    if (!heap_saw_call_since(mark) && block != NULL && !heap_skips(size))
        note_block(block, size, caller);
    return block;
}

/* The value of `call`, which allocates `size` bytes. */
#define COUNTED(call, size)                        \
    ({                                             \
        struct heap_mark mark = heap_mark();       \
        void *allocated = (call);                  \
        count_once(mark, allocated, size, CALLER); \
    })

/* It does no harm if the real function passes the block to another hook. */
static inline void count_free(void *block) {
    if (heap_may_track(block))
        heap_note_free(block);
}

#endif
