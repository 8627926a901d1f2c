#include "agent/base/next.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/shared/string_buffer.h"

/* The linker's bounds of the section that NEXT fills. */
extern struct next_function __start_xagent_next[] __attribute__((visibility("hidden")));
extern struct next_function __stop_xagent_next[] __attribute__((visibility("hidden")));

/* Stands in for a function that this C library is too old to have. */
static long missing_function(void) {
    errno = ENOSYS;
    return -1;
}

void *next_resolve(struct next_function *function) {
    void *address = NULL;
#if defined(__GLIBC__) && defined(__x86_64__)
    /* Before glibc 2.36, dlsym gives the oldest version, which has another layout. */
    if (string_ends_with(function->name, "cond_wait") ||
        string_ends_with(function->name, "cond_timedwait"))
        address = dlvsym(RTLD_NEXT, function->name, "GLIBC_2.3.2");
#endif
    if (address == NULL)
        address = dlsym(RTLD_NEXT, function->name);
    function->address = address != NULL ? address : (void *)missing_function;
    return function->address;
}

void next_resolve_all(void) {
    for (struct next_function *function = __start_xagent_next; function < __stop_xagent_next;
         function++)
        if (function->address == NULL)
            next_resolve(function);
}
