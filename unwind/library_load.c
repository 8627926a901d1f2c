/* libunwind goes into a namespace of its own, with its own liblzma and libc. So the host never
 * binds to our copy nor we to the host's, and the two share no lock and no state. */
#include "unwind/library.h"
#include "unwind/library_api.h"
#include "unwind/library_imports.h"

#define CONSEQUENCE ", so the agent's own decoder reads the unwind tables"

#ifdef HAVE_LIBUNWIND
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define LIBRARY_NAME "libunwind-" LIBRARY_TARGET ".so.8"
#define SYMBOL(name) "_U" LIBRARY_TARGET "_" name

/* Bound now, so that no walk enters the loader. */
static void *open_privately(Lmid_t *namespace, const char *path) {
    void *handle = dlmopen(*namespace, path, RTLD_NOW | RTLD_LOCAL);
    if (handle != NULL)
        dlinfo(handle, RTLD_DI_LMID, namespace);
    return handle;
}

static void *open_in(Lmid_t *namespace, const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    if (length < 0 || length >= (int)sizeof path || access(path, R_OK) != 0)
        return NULL;
    return open_privately(namespace, path);
}

static void *open_library(const char *folder) {
    Lmid_t namespace = LM_ID_NEWLM;
    void *library = NULL;
    if (folder != NULL) {
        /* Once loaded, these satisfy the library's needs by their sonames. */
        open_in(&namespace, folder, "liblzma.so.5");
        open_in(&namespace, folder, "libunwind.so.8");
        library = open_in(&namespace, folder, LIBRARY_NAME);
    }
    return library != NULL ? library : open_privately(&namespace, LIBRARY_NAME);
}

static bool start(void *handle) {
    __typeof__(unw_create_addr_space) *create = dlsym(handle, SYMBOL("create_addr_space"));
    __typeof__(unw_set_caching_policy) *set_caching = dlsym(handle, SYMBOL("set_caching_policy"));
    struct library_api api = {
        .init_remote = dlsym(handle, SYMBOL("init_remote")),
        .reg_states_iterate = dlsym(handle, SYMBOL("reg_states_iterate")),
        .apply_reg_state = dlsym(handle, SYMBOL("apply_reg_state")),
        .is_signal_frame = dlsym(handle, SYMBOL("is_signal_frame")),
        .get_reg = dlsym(handle, SYMBOL("get_reg")),
        .get_save_loc = dlsym(handle, SYMBOL("get_save_loc")),
        .search_table = dlsym(handle, SYMBOL("dwarf_search_unwind_table")),
    };
    if (!create || !set_caching || !api.init_remote || !api.reg_states_iterate ||
        !api.apply_reg_state || !api.is_signal_frame || !api.get_reg || !api.get_save_loc ||
        !api.search_table || !library_imports_replace(handle))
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
    /* They would feel the descriptors that the loader opens for a moment. */
    if (has_other_threads())
        return "libunwind was left out, as threads were already running" CONSEQUENCE ".";
    void *handle = open_library(folder);
    if (handle == NULL || !start(handle))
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
