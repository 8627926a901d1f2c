/* The C library's functions that allocate and free. Each passes the call on unchanged, adds nothing
 * to the block and keeps errno. A resize counts as a free and an allocation. malloc and free decide
 * in a few instructions that a call is of no interest, and jump to the real function. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/next.h"
#include "agent/hooks/counting.h"
#include "agent/hooks/next_allocator.h"

/* Out of line, so that the fast paths need no frame. */
__attribute__((noinline)) static void *malloc_and_note(size_t size, void *caller) {
    void *block = next_allocator.malloc(size);
    note_block(block, size, caller);
    return block;
}

__attribute__((noinline)) static void note_and_free(void *block) {
    heap_note_free(block);
    next_allocator.free(block);
}

EXPORT void *malloc(size_t size) {
    return heap_skips(size) ? next_allocator.malloc(size) : malloc_and_note(size, CALLER);
}

EXPORT void free(void *block) {
    if (heap_may_track(block))
        note_and_free(block);
    else
        next_allocator.free(block);
}

EXPORT void *calloc(size_t count, size_t size) {
    return COUNTED(next_allocator.calloc(count, size), count * size);
}

/* A resize counts as a free and an allocation. A null result for a size of 0 is no failure. */
#define RESIZED(call, block, size)                                    \
    ({                                                                \
        struct heap_resize resize = {0};                              \
        if (heap_may_track(block))                                    \
            heap_begin_resize(&resize, block);                        \
        struct heap_mark mark = heap_mark();                          \
        void *resized = (call);                                       \
        if (resize.address != 0)                                      \
            heap_end_resize(&resize, resized != NULL || (size) == 0); \
        count_once(mark, resized, size, CALLER);                      \
    })

EXPORT void *realloc(void *block, size_t size) {
    return RESIZED(next_allocator.realloc(block, size), block, size);
}

/* The real one may call the hook of realloc, and both blocks would be live for a moment. */
EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NEXT(reallocarray)(block, count, size);
    return RESIZED(next_allocator.realloc(block, total), block, total);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    struct heap_mark mark = heap_mark();
    int error = NEXT(posix_memalign)(block, alignment, size);
    if (error == 0)
        count_once(mark, *block, size, CALLER);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return COUNTED(NEXT(aligned_alloc)(alignment, size), size);
}

EXPORT void *memalign(size_t alignment, size_t size) {
    return COUNTED(NEXT(memalign)(alignment, size), size);
}

EXPORT void *valloc(size_t size) {
    return COUNTED(NEXT(valloc)(size), size);
}

/* Newer versions of mimalloc have their own of these two, which do not call malloc. */
static char *count_string(struct heap_mark mark, char *copy, void *caller) {
    bool is_uncounted = copy != NULL && !heap_saw_call_since(mark);
    return is_uncounted ? count_once(mark, copy, strlen(copy) + 1, caller) : copy;
}

EXPORT char *strdup(const char *text) {
    struct heap_mark mark = heap_mark();
    return count_string(mark, NEXT(strdup)(text), CALLER);
}

EXPORT char *strndup(const char *text, size_t most) {
    struct heap_mark mark = heap_mark();
    return count_string(mark, NEXT(strndup)(text, most), CALLER);
}

#ifdef __GLIBC__
EXPORT void *pvalloc(size_t size) {
    return COUNTED(NEXT(pvalloc)(size), size);
}

/* Only old programs have it. */
EXPORT_VERSION(void, cfree, VERSION_FIRST, (void *block)) {
    free(block);
}

void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

EXPORT_VERSION(void, free_sized, VERSION_2_43, (void *block, size_t size)) {
    count_free(block);
    NEXT(free_sized)(block, size);
}

EXPORT_VERSION(void, free_aligned_sized, VERSION_2_43,
               (void *block, size_t alignment, size_t size)) {
    count_free(block);
    NEXT(free_aligned_sized)(block, alignment, size);
}
#endif
