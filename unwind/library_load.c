#include "unwind/library.h"

#define CONSEQUENCE ", so stacks end at the rare frames whose unwind rules branch"

#ifdef HAVE_LIBUNWIND
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define LIBRARY_NAME "libunwind-x86_64.so.8"
#define SYMBOL(name) "_Ux86_64_" name

/* Bound now, so that no walk enters the loader. */
enum { OPEN_FLAGS = RTLD_NOW | RTLD_LOCAL };

static void *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    if (length < 0 || length >= (int)sizeof path || access(path, R_OK) != 0)
        return NULL;
    return dlopen(path, OPEN_FLAGS);
}

static void *open_library(const char *folder) {
    void *library = NULL;
    if (folder != NULL) {
        /* Once loaded, these satisfy the library's needs by their sonames. */
        open_in(folder, "liblzma.so.5");
        open_in(folder, "libunwind.so.8");
        library = open_in(folder, LIBRARY_NAME);
    }
    return library != NULL ? library : dlopen(LIBRARY_NAME, OPEN_FLAGS);
}

/* The first call initializes libunwind, which opens a pipe that only its local mode uses. Closing
 * that would leave it with numbers that the host goes on to reuse, so the pipe is denied. */
static bool turn_off_caching(__typeof__(unw_set_caching_policy) *set_caching,
                             unw_addr_space_t address_space) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}) != 0)
        return false;
    int status = set_caching(address_space, UNW_CACHE_NONE);
    setrlimit(RLIMIT_NOFILE, &limit);
    return status == 0;
}

static bool start(void *handle) {
    __typeof__(unw_create_addr_space) *create = dlsym(handle, SYMBOL("create_addr_space"));
    __typeof__(unw_set_caching_policy) *set_caching = dlsym(handle, SYMBOL("set_caching_policy"));
    struct library library = {
        .init_remote = dlsym(handle, SYMBOL("init_remote")),
        .step = dlsym(handle, SYMBOL("step")),
        .get_reg = dlsym(handle, SYMBOL("get_reg")),
        .search_table = dlsym(handle, SYMBOL("dwarf_search_unwind_table")),
    };
    if (!create || !set_caching || !library.init_remote || !library.step || !library.get_reg ||
        !library.search_table)
        return false;
    library.address_space = create(&library_accessors, 0);
    if (library.address_space == NULL || !turn_off_caching(set_caching, library.address_space))
        return false;
    unwind_library = library;
    return true;
}

static bool has_other_threads(void) {
    const char *is_single_threaded = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    return is_single_threaded != NULL && !*is_single_threaded;
}

const char *library_load(const char *folder, bool mincore_is_fatal) {
    if (unwind_library.address_space != NULL)
        return NULL;
    /* They would feel the moment without descriptors. */
    if (has_other_threads())
        return "libunwind was left out, as threads were already running" CONSEQUENCE ".";
    if (mincore_is_fatal)
        return "libunwind was left out, as a seccomp filter forbids its start-up" CONSEQUENCE ".";
    void *handle = open_library(folder);
    bool started = handle != NULL && start(handle);
    /* The host must find no error of ours. */
    dlerror();
    if (started)
        return NULL;
    return LIBRARY_NAME " could not be loaded" CONSEQUENCE
                        "; install libunwind8, or copy it beside the agent.";
}
#else
const char *library_load(const char *folder, bool mincore_is_fatal) {
    (void)folder;
    (void)mincore_is_fatal;
    return "This build has no libunwind" CONSEQUENCE ".";
}
#endif
