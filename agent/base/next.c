#include "agent/base/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "agent/base/next_scope.h"

/* The linker's bounds of the section that NEXT fills. */
extern struct next_function __start_xagent_next[] __attribute__((visibility("hidden")));
extern struct next_function __stop_xagent_next[] __attribute__((visibility("hidden")));

static atomic_bool has_scope;

/* Stands in for a function that this C library lacks, and that its hosts therefore never call. */
static long missing_function(void) {
    errno = ENOSYS;
    return -1;
}

#ifdef __GLIBC__
static bool holds(const struct dl_phdr_info *object, const void *address) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int holds_both(struct dl_phdr_info *object, size_t size, void *pair) {
    (void)size;
    void **addresses = pair;
    return holds(object, addresses[0]) && holds(object, addresses[1]);
}

/* dlsym gives the newest version or, before glibc 2.36, the oldest. But dlvsym passes over another
 * library's wrapper that has no version, which the host would have got. */
static void *pick_version(const struct next_function *function, void *any) {
    void *exact = dlvsym(RTLD_NEXT, function->name, function->version);
    return exact != any && dl_iterate_phdr(holds_both, (void *[]){any, exact}) ? exact : any;
}
#endif

static __attribute__((noinline)) void *ask_loader(const struct next_function *function) {
    void *address = dlsym(RTLD_NEXT, function->name);
#ifdef __GLIBC__
    if (address != NULL && function->version != NULL)
        address = pick_version(function, address);
#endif
    return address;
}

void *next_resolve(struct next_function *function) {
    void *address =
        has_scope ? next_scope_find(function->name, function->version) : ask_loader(function);
    function->address = address != NULL ? address : (void *)missing_function;
    return function->address;
}

void next_init(void) {
    has_scope = next_scope_init();
    for (struct next_function *function = __start_xagent_next;
         !has_scope && function < __stop_xagent_next; function++)
        if (function->address == NULL)
            next_resolve(function);
}
