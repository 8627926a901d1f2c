#include "unwind/library_imports.h"

#include "unwind/library_api.h"
#include "unwind/unwind.h"

#include <stdatomic.h>

static atomic_uint locks_in_use;
static atomic_bool is_unusable;

bool library_imports_are_usable(void) {
    return !atomic_load_explicit(&is_unusable, memory_order_relaxed);
}

/* Waiting for libunwind's locks before a fork would hold up the host, so the child checks them
 * instead. */
void unwind_after_fork(void) {
    if (atomic_load(&locks_in_use) != 0)
        atomic_store(&is_unusable, true);
}

#ifdef HAVE_LIBUNWIND
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* libunwind reuses what it has allocated, and needs a small part of this. It aborts if it gets no
 * memory, so it is retired while the calls under way can still have some. */
enum { ARENA_SIZE = (LIBRARY_COLUMNS + 16) << 13, ARENA_RESERVE = ARENA_SIZE / 2 };
enum { ARENA_ALIGNMENT = 16 };

static char *arena;
static atomic_size_t arena_used;
static void *libc_handle;
static __typeof__(pthread_mutex_lock) *libc_lock, *libc_unlock;

static void *allocate(size_t size) {
    size += -size % ARENA_ALIGNMENT;
    size_t end = atomic_fetch_add(&arena_used, size) + size;
    if (end > ARENA_SIZE - ARENA_RESERVE)
        atomic_store(&is_unusable, true);
    return end <= ARENA_SIZE ? arena + end - size : NULL;
}

static void *allocate_array(size_t count, size_t size) {
    return allocate(count * size);
}

static void *map_memory(void *address, size_t size) {
    (void)address;
    void *memory = allocate(size);
    return memory != NULL ? memory : MAP_FAILED;
}

/* Version 1.8 maps its memory this way. */
static intptr_t system_call(long number, void *address, size_t size) {
    return number == SYS_mmap ? (intptr_t)map_memory(address, size) : -1;
}

/* They guard its free lists for a few instructions, and only walks take them. */
static int lock(pthread_mutex_t *mutex) {
    atomic_fetch_add(&locks_in_use, 1);
    return libc_lock(mutex);
}

static int unlock(pthread_mutex_t *mutex) {
    int status = libc_unlock(mutex);
    atomic_fetch_sub(&locks_in_use, 1);
    return status;
}

static int succeed(void) {
    return 0;
}

static int refuse(void) {
    return -1;
}

static const struct {
    const char *name;
    void *function;
} replacements[] = {
    {"malloc", allocate},
    {"calloc", allocate_array},
    {"mmap", map_memory},
    {"syscall", system_call},
    {"pthread_mutex_lock", lock},
    {"pthread_mutex_unlock", unlock},
    /* Signals are blocked already, and these calls would be most of the cost of a miss. */
    {"sigprocmask", succeed},
    {"pthread_sigmask", succeed},
    /* It prepares these at start-up for its local mode. */
    {"pipe", refuse},
    {"pipe2", refuse},
    {"mincore", refuse},
};

bool library_imports_prepare(void *libc) {
    libc_handle = libc;
    libc_lock = dlsym(libc, "pthread_mutex_lock");
    libc_unlock = dlsym(libc, "pthread_mutex_unlock");
    arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return libc_lock != NULL && libc_unlock != NULL && arena != MAP_FAILED;
}

/* What libc lacks stays NULL: liblzma is for symbol names, and libunwind.so for the local mode. */
void *library_imports_find(const char *name) {
    for (size_t i = 0; i < sizeof replacements / sizeof replacements[0]; i++)
        if (strcmp(name, replacements[i].name) == 0)
            return replacements[i].function;
    return dlsym(libc_handle, name);
}
#endif
