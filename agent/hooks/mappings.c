/* Anonymous memory that the program maps for itself, counted in whole pages. Files and PROT_NONE
 * reservations do not count, nor does what the allocator maps for blocks that are counted one by
 * one. */
#include <stdarg.h>
#include <sys/mman.h>

#include "agent/base/installed.h"
#include "agent/base/next.h"
#include "agent/base/sys.h"
#include "agent/hooks/counting.h"
#include "agent/hooks/next_allocator.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

enum { START_BITS = 12 };

/* Where mappings that count begin, sampled or not: mremap is not told what kind it resizes. One
 * that loses its slot to another is still known if it was sampled, as any large one is. */
static void *_Atomic counted_starts[1 << START_BITS];

static void *_Atomic *slot_of(const void *start) {
    return &counted_starts[live_table_hash((uintptr_t)start) >> (64 - START_BITS)];
}

static void forget_start(void *start) {
    if (*slot_of(start) == start)
        atomic_compare_exchange_strong(slot_of(start), &start, NULL);
}

static void count_mapping(void *start, size_t size, void *caller) {
    *slot_of(start) = start;
    heap_note_mapping(start, size, caller);
}

static void count_unmapping(void *start, size_t size) {
    heap_note_unmapping(start, size);
    forget_start(start);
}

static void *note_mmap(void *start, size_t size, int protection, int flags, void *caller) {
    if (start == MAP_FAILED || !agent_is_installed())
        return start;
    if ((flags & MAP_FIXED) != 0)
        heap_note_unmapping(start, size);
    if ((flags & MAP_ANONYMOUS) != 0 && protection != PROT_NONE &&
        !next_allocator_has_code_at(caller))
        count_mapping(start, size, caller);
    else
        forget_start(start);
    return start;
}

EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset) {
    void *start = NEXT(mmap)(hint, size, protection, flags, fd, offset);
    return note_mmap(start, size, protection, flags, CALLER);
}

#ifdef __GLIBC__
EXPORT void *mmap64(void *hint, size_t size, int protection, int flags, int fd, off_t offset) {
    void *start = NEXT(mmap64)(hint, size, protection, flags, fd, offset);
    return note_mmap(start, size, protection, flags, CALLER);
}
#endif

EXPORT int munmap(void *start, size_t size) {
    count_unmapping(start, size);
    return NEXT(munmap)(start, size);
}

/* Like realloc, it counts as a free and an allocation. It may fail, so the old range is noted only
 * afterwards, when another thread may have mapped it again. */
EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target =
        (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    bool keeps_old = (flags & MREMAP_DONTUNMAP) != 0 || old_size == 0;
    bool counts = *slot_of(old) == old;
    int64_t start_ns = agent_is_installed() ? sys_monotonic_ns() : 0;
    void *start = NEXT(mremap)(old, old_size, size, flags, target);
    if (start == MAP_FAILED)
        return start;
    if (!keeps_old) {
        counts |= heap_note_earlier_unmapping(old, old_size, start_ns);
        forget_start(old);
    }
    /* What was there is gone, as under MREMAP_FIXED. */
    count_unmapping(start, size);
    if (counts)
        count_mapping(start, size, CALLER);
    return start;
}
