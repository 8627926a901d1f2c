/* dlsym may itself allocate. What it asks for while it looks for the allocator comes from a small
 * arena, and only if that happened do free and realloc have to look out for such blocks. */
#include "agent/hooks/next_allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "agent/base/sys.h"
#include "agent/code/modules.h"
#include "agent/hooks/next_operators.h"

enum { ARENA_SIZE = 16384, ARENA_ALIGNMENT = 16 };

static struct allocator found;
static _Alignas(ARENA_ALIGNMENT) char arena[ARENA_SIZE];
static _Atomic size_t arena_used;

/* Nothing is used twice, so a block is all zeros. */
static void *take_from_arena(size_t size) {
    size_t rounded = (MIN(size, ARENA_SIZE) / ARENA_ALIGNMENT + 1) * ARENA_ALIGNMENT;
    size_t start = atomic_fetch_add(&arena_used, rounded);
    return start + rounded <= ARENA_SIZE ? arena + start : NULL;
}

static bool is_in_arena(const void *block) {
    return (uintptr_t)block - (uintptr_t)arena < ARENA_SIZE;
}

/* Its size is not known, but what follows it may be copied too. */
static void *copy_from_arena(void *to, const char *block, size_t size) {
    if (to != NULL && is_in_arena(block))
        memmove(to, block, MIN(size, (size_t)(arena + ARENA_SIZE - block)));
    return to;
}

static void *realloc_beside_arena(void *block, size_t size) {
    return is_in_arena(block) ? copy_from_arena(found.malloc(size), block, size)
                              : found.realloc(block, size);
}

static void free_beside_arena(void *block) {
    if (!is_in_arena(block))
        found.free(block);
}

/* Returns false if it is dlsym that calls. */
__attribute__((noinline)) static bool find_allocator(void) {
    static __thread volatile bool is_finding;
    if (is_finding)
        return false;
    int saved_errno = errno;
    is_finding = true;
    found = (struct allocator){dlsym(RTLD_NEXT, "malloc"), dlsym(RTLD_NEXT, "calloc"),
                               dlsym(RTLD_NEXT, "realloc"), dlsym(RTLD_NEXT, "free")};
    next_allocator = arena_used == 0 ? found
                                     : (struct allocator){found.malloc, found.calloc,
                                                          realloc_beside_arena, free_beside_arena};
    is_finding = false;
    /* A constructor that runs before ours may be in dlopen, which allocates before it binds. */
    next_operators_find();
    errno = saved_errno;
    return true;
}

static void *first_malloc(size_t size) {
    return find_allocator() ? next_allocator.malloc(size) : take_from_arena(size);
}

static void *first_calloc(size_t count, size_t size) {
    if (find_allocator())
        return next_allocator.calloc(count, size);
    return take_from_arena(MIN(count, ARENA_SIZE) * MIN(size, ARENA_SIZE));
}

static void *first_realloc(void *block, size_t size) {
    return find_allocator() ? next_allocator.realloc(block, size)
                            : copy_from_arena(take_from_arena(size), block, size);
}

static void first_free(void *block) {
    if (find_allocator())
        next_allocator.free(block);
}

struct allocator next_allocator = {first_malloc, first_calloc, first_realloc, first_free};

/* Else the first call might come in a signal handler, or clear the host's dlerror. */
__attribute__((constructor)) static void find_at_start(void) {
    if (found.malloc == NULL)
        find_allocator();
}

bool next_allocator_has_code_at(const void *address) {
    struct unwind_module module;
    return modules_find((uintptr_t)found.malloc, false, &module) &&
           (uintptr_t)address >= module.code.start && (uintptr_t)address < module.code.end;
}
