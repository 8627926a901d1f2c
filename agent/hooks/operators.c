/* C++'s twenty operators new and delete, under their mangled names. Those of the C++ libraries call
 * malloc and free; those of jemalloc, tcmalloc and mimalloc do not. An exception passes through a
 * hook by its unwind table, and finds nothing to undo.
 *
 * Each hook has a fast path that ends in a jump, and a slow one out of line. */
#include <stdlib.h>

#include "agent/base/next.h"
#include "agent/base/sys.h"
#include "agent/hooks/counting.h"
#include "agent/hooks/next_operators.h"

/* With no C++ library there is nothing to throw, and a C++ program would end the same way. */
static void *or_abort(void *block) {
    if (block == NULL)
        abort();
    return block;
}

static void *plain_or_null(size_t size) {
    return malloc(MAX(size, 1));
}

static void *aligned_or_null(size_t size, size_t alignment) {
    return aligned_alloc(alignment, MAX(size, 1));
}

static void *plain_or_abort(size_t size) {
    return or_abort(plain_or_null(size));
}

static void *aligned_or_abort(size_t size, size_t alignment) {
    return or_abort(aligned_or_null(size, alignment));
}

static void plain_delete(void *block) {
    free(block);
}

__thread void *operator_caller;

#define LIST(...) __VA_ARGS__
#define REAL(name, address) ((__typeof__(&(name)))(address))

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define HOOK_NEW(name, stand_in, parameters, arguments)                                   \
    void *name parameters;                                                                \
    NEXT_OPERATOR(name, stand_in);                                                        \
    __attribute__((noinline)) static void *counted##name(LIST parameters, void *caller) { \
        if (operator_caller == NULL)                                                      \
            operator_caller = caller;                                                     \
        struct heap_mark mark = heap_mark();                                              \
        void *block = REAL(name, next_operator(&next_##name)) arguments;                  \
        operator_caller = NULL;                                                           \
        return count_once(mark, block, size, caller);                                     \
    }                                                                                     \
    EXPORT void *name parameters {                                                        \
        if (next_##name.calls_malloc && size < heap_thread.countdown)                     \
            return REAL(name, next_##name.address) arguments;                             \
        return counted##name(LIST arguments, CALLER);                                     \
    }

#define HOOK_DELETE(name, parameters, arguments)                     \
    void name parameters;                                            \
    NEXT_OPERATOR(name, plain_delete);                               \
    __attribute__((noinline)) static void counted##name parameters { \
        count_free(block);                                           \
        REAL(name, next_operator(&next_##name)) arguments;           \
    }                                                                \
    EXPORT void name parameters {                                    \
        if (heap_may_track(block) || next_##name.address == NULL)    \
            counted##name arguments;                                 \
        else                                                         \
            REAL(name, next_##name.address) arguments;               \
    }

/* `new` and `delete` begin the names of the forms for one object, or for an array. */
#define HOOK_OPERATORS(new, delete)                                                              \
    HOOK_NEW(new, plain_or_abort, (size_t size), (size))                                         \
    HOOK_NEW(new##RKSt9nothrow_t, plain_or_null, (size_t size, void *tag), (size, tag))          \
    HOOK_NEW(new##St11align_val_t, aligned_or_abort, (size_t size, size_t align), (size, align)) \
    HOOK_NEW(new##St11align_val_tRKSt9nothrow_t, aligned_or_null,                                \
             (size_t size, size_t align, void *tag), (size, align, tag))                         \
    HOOK_DELETE(delete, (void *block), (block))                                                  \
    HOOK_DELETE(delete##m, (void *block, size_t size), (block, size))                            \
    HOOK_DELETE(delete##RKSt9nothrow_t, (void *block, void *tag), (block, tag))                  \
    HOOK_DELETE(delete##St11align_val_t, (void *block, size_t align), (block, align))            \
    HOOK_DELETE(delete##mSt11align_val_t, (void *block, size_t size, size_t align),              \
                (block, size, align))                                                            \
    HOOK_DELETE(delete##St11align_val_tRKSt9nothrow_t, (void *block, size_t align, void *tag),   \
                (block, align, tag))
/* NOLINTEND(bugprone-macro-parentheses) */

HOOK_OPERATORS(_Znwm, _ZdlPv)
HOOK_OPERATORS(_Znam, _ZdaPv)
