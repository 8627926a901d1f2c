#include "unwind/library_imports.h"

#include "unwind/library_api.h"
#include "unwind/unwind.h"

#include <stdatomic.h>

static atomic_uint locks_in_use;
static atomic_bool is_unusable;

bool library_imports_are_usable(void) {
    return !atomic_load_explicit(&is_unusable, memory_order_relaxed);
}

/* Waiting here for libunwind's locks would hold up the host, so the child checks them instead. */
void unwind_before_fork(void) {
}

void unwind_after_fork(bool in_child) {
    if (in_child && atomic_load(&locks_in_use) != 0)
        atomic_store(&is_unusable, true);
}

#ifdef HAVE_LIBUNWIND
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* libunwind reuses what it has allocated, and needs a small part of this. It aborts if it gets no
 * memory, so it is retired while the calls under way can still have some. */
enum { ARENA_SIZE = 1 << 20, ARENA_RESERVE = ARENA_SIZE / 2, ARENA_ALIGNMENT = 16 };

static _Alignas(ARENA_ALIGNMENT) char arena[ARENA_SIZE];
static atomic_size_t arena_used;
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
    {"pthread_mutex_lock", lock},
    {"pthread_mutex_unlock", unlock},
    /* Signals are blocked already, and these calls would be most of the cost of a miss. */
    {"sigprocmask", succeed},
    /* It prepares these at start-up for its local mode. */
    {"pipe", refuse},
    {"pipe2", refuse},
    {"mincore", refuse},
};

static uintptr_t dynamic_value(const struct link_map *library, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

static void replace_in(const struct link_map *library, Elf64_Sxword table, Elf64_Sxword size) {
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_value(library, DT_SYMTAB);
    const char *names = (const char *)dynamic_value(library, DT_STRTAB);
    const Elf64_Rela *relocations = (const Elf64_Rela *)dynamic_value(library, table);
    if (symbols == NULL || names == NULL || relocations == NULL)
        return;
    size_t count = dynamic_value(library, size) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        for (size_t j = 0; j < sizeof replacements / sizeof replacements[0]; j++)
            if (strcmp(name, replacements[j].name) == 0)
                *(void **)(library->l_addr + relocations[i].r_offset) = replacements[j].function;
    }
}

/* The pages that the loader made read-only once it had filled them in. */
static bool protect_relocated(const struct link_map *library, int protection) {
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)library->l_addr;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(library->l_addr + file->e_phoff);
    uintptr_t page_mask = -(uintptr_t)getpagesize();
    for (size_t i = 0; i < file->e_phnum; i++) {
        uintptr_t start = library->l_addr + segments[i].p_vaddr;
        size_t size = ((start + segments[i].p_memsz) & page_mask) - (start & page_mask);
        if (segments[i].p_type == PT_GNU_RELRO)
            return mprotect((void *)(start & page_mask), size, protection) == 0;
    }
    return true;
}

/* Before glibc 2.34, libc's own mutex functions do nothing: the real ones are libpthread's. */
static bool find_locks(void *handle) {
    void *threads = dlopen("libpthread.so.0", RTLD_LAZY | RTLD_NOLOAD);
    libc_lock = dlsym(threads != NULL ? threads : handle, "pthread_mutex_lock");
    libc_unlock = dlsym(threads != NULL ? threads : handle, "pthread_mutex_unlock");
    return libc_lock != NULL && libc_unlock != NULL;
}

bool library_imports_replace(void *handle) {
    struct link_map *library = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&library) != 0 || !find_locks(handle) ||
        !protect_relocated(library, PROT_READ | PROT_WRITE))
        return false;
    replace_in(library, DT_RELA, DT_RELASZ);
    replace_in(library, DT_JMPREL, DT_PLTRELSZ);
    return protect_relocated(library, PROT_READ);
}
#endif
