/* Maps a copy of a shared library that the dynamic loader knows nothing of. With dlopen, a host
 * that later asked for a library of the same name would get ours, and share its locks. With
 * dlmopen, a second libc would take 2 MiB of what a host may lock with mlockall.
 *
 * It suits only simple libraries: none that it depends on is loaded, no constructor is run, and it
 * has no thread-local storage. Not signal-safe. */
#ifndef XAGENT_UNWIND_PRIVATE_COPY_H
#define XAGENT_UNWIND_PRIVATE_COPY_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct private_copy {
    char *base;
    size_t size;
    const Elf64_Dyn *dynamic;
};

/* `find_import` gives the address for each symbol that the library uses and does not define. */
bool private_copy_open(struct private_copy *copy, const char *path,
                       void *(*find_import)(const char *name));

/* NULL if the library does not define it. */
void *private_copy_find(const struct private_copy *copy, const char *name);

#endif
