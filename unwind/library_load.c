#include "unwind/library.h"
#include "unwind/library_api.h"
#include "unwind/library_imports.h"
#include "unwind/private_copy.h"

#define CONSEQUENCE ", so the agent's own decoder reads the unwind tables"

#ifdef HAVE_LIBUNWIND
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBRARY_NAME "libunwind-" LIBRARY_TARGET ".so.8"
#define SYMBOL(name) "_U" LIBRARY_TARGET "_" name

/* Looking in libc itself passes over whatever the host or the agent has put in front of it. Before
 * glibc 2.34, the mutex functions that work are libpthread's, whose handle covers libc too. */
static void *open_libc(void) {
    void *threads = dlopen("libpthread.so.0", RTLD_LAZY | RTLD_NOLOAD);
    return threads != NULL ? threads : dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
}

static bool open_in(struct private_copy *copy, const char *folder) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/" LIBRARY_NAME, folder);
    return length > 0 && length < (int)sizeof path &&
           private_copy_open(copy, path, library_imports_find);
}

/* LD_LIBRARY_PATH, then the system's folders. */
static bool open_in_search_path(struct private_copy *copy, void *libc) {
    Dl_serinfo size;
    Dl_serinfo *folders =
        dlinfo(libc, RTLD_DI_SERINFOSIZE, &size) == 0 ? malloc(size.dls_size) : NULL;
    if (folders == NULL)
        return false;
    *folders = size;
    bool is_open = false;
    if (dlinfo(libc, RTLD_DI_SERINFO, folders) == 0)
        for (unsigned i = 0; i < folders->dls_cnt && !is_open; i++)
            is_open = open_in(copy, folders->dls_serpath[i].dls_name);
    free(folders);
    return is_open;
}

static bool open_library(struct private_copy *copy, const char *folder) {
    void *libc = open_libc();
    return libc != NULL && library_imports_prepare(libc) &&
           ((folder != NULL && open_in(copy, folder)) || open_in_search_path(copy, libc));
}

static bool start(const struct private_copy *copy) {
    __typeof__(unw_create_addr_space) *create =
        private_copy_find(copy, SYMBOL("create_addr_space"));
    __typeof__(unw_set_caching_policy) *set_caching =
        private_copy_find(copy, SYMBOL("set_caching_policy"));
    struct library_api api = {
        .init_remote = private_copy_find(copy, SYMBOL("init_remote")),
        .reg_states_iterate = private_copy_find(copy, SYMBOL("reg_states_iterate")),
        .apply_reg_state = private_copy_find(copy, SYMBOL("apply_reg_state")),
        .is_signal_frame = private_copy_find(copy, SYMBOL("is_signal_frame")),
        .get_reg = private_copy_find(copy, SYMBOL("get_reg")),
        .get_save_loc = private_copy_find(copy, SYMBOL("get_save_loc")),
        .search_table = private_copy_find(copy, SYMBOL("dwarf_search_unwind_table")),
    };
    if (!create || !set_caching || !api.init_remote || !api.reg_states_iterate ||
        !api.apply_reg_state || !api.is_signal_frame || !api.get_reg || !api.get_save_loc ||
        !api.search_table)
        return false;
    api.address_space = create(&library_accessors, 0);
    if (api.address_space == NULL || set_caching(api.address_space, UNW_CACHE_NONE) != 0)
        return false;
    library_api = api;
    return true;
}

/* libunwind does not publish the layout of its rows, so it is given a table with a known answer. */
static bool reads_a_known_table(void) {
    static const _Alignas(WORD_SIZE) struct {
        uint8_t header[12], index[8], cie[20], fde[24];
    } table = {
        .header = {1, 0x1b, 0x03, 0x3b, 16, 0, 0, 0, 1},
        .index = {0, 0, 0, 0, 40},
        .cie = {16, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, ARCH_RETURN, 1, 0x1b},
        /* For the table's own first byte: the base is fp + 32, and the return address 24 below. */
        .fde = {20, 0,    0,    0,    24,      0,  0,
                0,  0xd0, 0xff, 0xff, 0xff,    1,  0,
                0,  0,    0,    0x0c, ARCH_FP, 32, 0x80 | ARCH_RETURN,
                3},
    };
    uintptr_t start = (uintptr_t)&table;
    struct unwind_module module = {.eh_frame_hdr = start, .tables = {start, start + sizeof table}};
    struct row row;
    return library_find_row(&module, start, &row) == ROW_FOUND && row.base_register == ARCH_FP &&
           row.base_offset == 32 && row.saved[ARCH_FP].kind == LOCATION_SAME &&
           row.saved[ARCH_RETURN].kind == LOCATION_AT_OFFSET && row.saved[ARCH_RETURN].value == -24;
}

static bool has_other_threads(void) {
    const char *is_single_threaded = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    return is_single_threaded != NULL && !*is_single_threaded;
}

static const char *load(const char *folder) {
    /* They would feel the descriptor that is open for a moment. */
    if (has_other_threads())
        return "libunwind was left out, as threads were already running" CONSEQUENCE ".";
    struct private_copy copy;
    if (!open_library(&copy, folder) || !start(&copy))
        return LIBRARY_NAME " could not be loaded" CONSEQUENCE
                            ". Install libunwind8, or copy it beside the agent.";
    if (reads_a_known_table())
        return NULL;
    library_api.address_space = NULL;
    return "This version of libunwind describes frames in an unknown way" CONSEQUENCE ".";
}

const char *library_load(const char *folder) {
    if (library_api.address_space != NULL)
        return NULL;
    const char *problem = load(folder);
    /* The host must find no error of ours. */
    dlerror();
    return problem;
}
#else
const char *library_load(const char *folder) {
    (void)folder;
    return "This build has no libunwind" CONSEQUENCE ".";
}
#endif
