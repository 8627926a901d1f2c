/* Allocates through each of the C library's entry points, in amounts that it prints. */
#define _GNU_SOURCE
#include "tests/programs/entry_points.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGES = 1 << 16,
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
    WRITABLE = PROT_READ | PROT_WRITE
};

static char text[1000];

/* The compiler would turn the call into one of malloc. */
static void *opaque_null(void) {
    void *volatile null = NULL;
    return null;
}

static void *posix_aligned(size_t size) {
    void *block;
    return posix_memalign(&block, 128, size) == 0 ? block : NULL;
}

static void *map(size_t size, int protection) {
    return mmap(NULL, size, protection, ANONYMOUS, -1, 0);
}

static void *map_file(size_t size) {
    static int fd;
    if (fd == 0)
        fd = open("/proc/self/exe", O_RDONLY);
    return mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
}

static void *commit(void *start, size_t size) {
    return mmap(start, size, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0);
}

static void *move(void *start, size_t size) {
    return mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map(size, PROT_NONE));
}

CASE(by_malloc, 100, 1, malloc(size), free(block))
CASE(by_large_malloc, 3 << 20, 1, malloc(size), free(block))
CASE(by_calloc, 120, 1, calloc(size / 4, 4), free(block))
CASE(by_realloc_of_null, 130, 1, realloc(opaque_null(), size), free(block))
CASE(by_realloc, 140, 2, realloc(malloc(size), size), free(block))
CASE(by_reallocarray, 160, 2, reallocarray(malloc(size), size / 4, 4), free(block))
CASE(by_posix_memalign, 170, 1, posix_aligned(size), free(block))
CASE(by_aligned_alloc, 192, 1, aligned_alloc(64, size), free(block))
CASE(by_memalign, 256, 1, memalign(64, size), free(block))
CASE(by_valloc, 300, 1, valloc(size), free(block))
CASE(by_strdup, sizeof text, 1, strdup(text), free(block))
CASE(by_strndup, 500, 1, strndup(text, size - 1), free(block))
CASE(by_mmap, PAGES, 1, map(size, WRITABLE), munmap(block, size))
CASE(by_mremap, PAGES, 2, move(map(size, WRITABLE), size), munmap(block, size))
CASE(by_mremap_in_place, PAGES, 2, mremap(map(size, WRITABLE), size, size, 0), munmap(block, size))
CASE(by_commit, PAGES, 1, commit(map(size, PROT_NONE), size),
     (void)mmap(block, size, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0))
CASE(not_reservation, PAGES, 0, move(map(size, PROT_NONE), size), munmap(block, size))
CASE(not_file, PAGES, 0, move(map_file(size), size), munmap(block, size))

#ifdef __GLIBC__
#ifdef __x86_64__
__asm__(".symver old_free, cfree@GLIBC_2.2.5");
#else
__asm__(".symver old_free, cfree@GLIBC_2.17");
#endif
void old_free(void *block);

CASE(by_mmap64, PAGES, 1, mmap64(NULL, size, WRITABLE, ANONYMOUS, -1, 0), munmap(block, size))
CASE(by_pvalloc, PAGES, 1, pvalloc(size), free(block))
CASE(until_cfree, 180, 1, malloc(size), old_free(block))
CASE(until_realloc_to_0, 190, 1, malloc(size), free(realloc(block, 0)))
#endif

int main(void) {
    memset(text, 'x', sizeof text - 1);
    void (*cases[])(void) = {
        by_malloc,       by_large_malloc, by_calloc,          by_realloc_of_null,
        by_realloc,      by_reallocarray, by_posix_memalign,  by_aligned_alloc,
        by_memalign,     by_valloc,       by_strdup,          by_strndup,
        by_mmap,         by_mremap,       by_mremap_in_place, by_commit,
        not_reservation, not_file};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cases[i]();
#ifdef __GLIBC__
    by_mmap64();
    until_cfree();
    until_realloc_to_0();
    /* jemalloc has no pvalloc, and cannot free a block from glibc's. */
    if (dlsym(RTLD_DEFAULT, "mallctl") == NULL)
        by_pvalloc();
#endif
    return 0;
}
