#include "tools/symbols/locate.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "tools/symbols/debug_folders.h"
#include "tools/symbols/debuginfod.h"
#include "tools/symbols/dynamic_symbols.h"
#include "tools/symbols/paths.h"

static const char SYSTEM_DEBUG_DIRECTORY[] = "/usr/lib/debug";
enum { NANOSECONDS_PER_SECOND = 1000000000, SIZE_OF_A_GONE_FILE = 1 };

/* Candidates are tried in turn, until one is `found`. */
struct search {
    struct symbol_context *context;
    const struct symbol_module_identity *identity;
    enum debuginfod_kind kind;
    bool is_offered;       /* the candidates are in a --debug-dir, and have no build id to go by */
    const char *link_name; /* from .gnu_debuglink, with the checksum of that file */
    GElf_Word link_checksum;
    struct elf_file *found;
    struct elf_file *without_dwarf; /* the second best */
    const char *problem;            /* of the last candidate; NULL if it does not exist */
};

static bool has_size_and_time(const struct elf_file *file,
                              const struct symbol_module_identity *identity) {
    uint64_t modified = path_modified_ns(&file->status);
    /* Archives and container images keep whole seconds only. */
    uint64_t whole_seconds = identity->modified_ns - identity->modified_ns % NANOSECONDS_PER_SECOND;
    return (uint64_t)file->status.st_size == identity->file_size &&
           (modified == identity->modified_ns || modified == whole_seconds);
}

static bool has_checksum(const struct elf_file *file, GElf_Word checksum) {
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    return crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static bool has_section(const struct elf_file *file, const char *name) {
    GElf_Shdr header;
    return elf_file_section(file, name, &header) != NULL;
}

/* A debug file has the headers of the code sections, but not their contents. */
static bool has_code(const struct elf_file *file) {
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; elf_file_next_section(file, &section, &header, &name);) {
        if (header.sh_flags & SHF_EXECINSTR)
            return header.sh_type != SHT_NOBITS;
    }
    return true;
}

/* Returns why this is not the file that is sought, or NULL. */
static const char *mismatch(const struct search *search, const struct elf_file *file) {
    const struct symbol_module_identity *identity = search->identity;
    if (search->kind == DEBUGINFOD_BINARY && !has_code(file))
        return "it holds no code";
    if (identity->build_id_size > 0)
        return elf_file_has_build_id(file, identity->build_id, identity->build_id_size)
                   ? NULL
                   : "it is from another build: its build id differs";
    if (search->kind == DEBUGINFOD_DEBUG_FILE)
        return search->link_name != NULL && has_checksum(file, search->link_checksum)
                   ? NULL
                   : "it is from another build: its checksum differs";
    if (identity->file_size == 0)
        return "the recording has neither its build id nor its size and time";
    if (search->is_offered && identity->file_size == SIZE_OF_A_GONE_FILE)
        return dynamic_symbols_match(file, &identity->exports)
                   ? NULL
                   : "it is from another build: its exported symbols differ";
    return has_size_and_time(file, identity) ? NULL : "it has changed: its size or time differs";
}

/* Frees `path`, which may be NULL. */
static void try_path(struct search *search, char *path) {
    if (search->found != NULL || path == NULL) {
        free(path);
        return;
    }
    struct elf_file *file = elf_file_open(path, &search->problem);
    if (file != NULL)
        search->problem = mismatch(search, file);
    if (file != NULL && search->problem == NULL) {
        if (search->kind == DEBUGINFOD_BINARY || elf_file_has_dwarf(file) ||
            has_section(file, ".debug_str"))
            search->found = file;
        else if (search->without_dwarf == NULL && has_section(file, ".symtab"))
            search->without_dwarf = file;
    }
    if (search->problem != NULL && search->kind == DEBUGINFOD_DEBUG_FILE)
        context_warn(search->context,
                     "passed over the debug file %s (%s). Replace it, or give the folder of the "
                     "right one with --debug-dir.",
                     path, search->problem);
    if (search->problem != NULL && search->is_offered)
        context_warn(search->context,
                     "passed over %s (%s). Give an exact copy, as `cp -p` makes, or link with "
                     "-Wl,--build-id and record again.",
                     path, search->problem);
    if (file != search->found && file != search->without_dwarf)
        elf_file_close(file);
    free(path);
}

/* Frees `path`. */
static void try_in_root(struct search *search, const char *root, char *path) {
    if (search->found == NULL)
        try_path(search, path_in_sysroot(root, path));
    free(path);
}

static void try_build_id(struct search *search, const char *root, const char *directory) {
    const struct symbol_module_identity *identity = search->identity;
    if (identity->build_id_size < 2)
        return;
    char *digits = memory_zeroed(identity->build_id_size + 1, 2);
    for (size_t i = 0; i < identity->build_id_size; i++)
        snprintf(digits + 2 * i, sizeof "ff", "%02x", identity->build_id[i]);
    const char *suffix = search->kind == DEBUGINFOD_DEBUG_FILE ? ".debug" : "";
    try_in_root(search, root,
                memory_format("%s/.build-id/%.2s/%s%s", directory, digits, digits + 2, suffix));
    free(digits);
}

static void try_name(struct search *search, const char *directory, const char *name) {
    char *home = path_directory(search->identity->path);
    try_path(search, memory_format("%s/%s/%s", directory, home, name));
    try_path(search, memory_format("%s/%s", directory, name));
    free(home);
}

static void try_debug_directories(struct search *search) {
    const struct symbolizer_options *options = &search->context->options;
    const char *name = basename(search->identity->path);
    char *debug_name = memory_format("%s.debug", name);
    for (size_t i = 0; i < options->debug_dir_count; i++) {
        try_build_id(search, NULL, options->debug_dirs[i]);
        if (search->link_name != NULL)
            try_name(search, options->debug_dirs[i], search->link_name);
        if (search->kind == DEBUGINFOD_DEBUG_FILE)
            try_name(search, options->debug_dirs[i], debug_name);
        try_name(search, options->debug_dirs[i], name);
    }
    free(debug_name);
    if (options->sysroot != NULL)
        try_build_id(search, options->sysroot, SYSTEM_DEBUG_DIRECTORY);
    try_build_id(search, NULL, SYSTEM_DEBUG_DIRECTORY);
}

static void try_debug_link(struct search *search) {
    const char *root = search->context->options.sysroot;
    const char *name = search->link_name;
    /* The link is relative to the real file, and libraries are often loaded by another name. */
    char *path = path_in_sysroot(root != NULL ? root : "", search->identity->path);
    char *home = path_directory(path[0] != '\0' && root != NULL ? path + strlen(root) : path);
    try_in_root(search, root, memory_format("%s/%s", home, name));
    try_in_root(search, root, memory_format("%s/.debug/%s", home, name));
    try_in_root(search, root, memory_format("%s%s/%s", SYSTEM_DEBUG_DIRECTORY, home, name));
    free(home);
    free(path);
}

static void try_any_name(struct search *search) {
    const struct symbol_module_identity *identity = search->identity;
    for (size_t i = 0; search->found == NULL; i++) {
        const char *path =
            debug_folders_file(search->context, identity->build_id, identity->build_id_size, i);
        if (path == NULL)
            break;
        try_path(search, memory_copy_string(path));
    }
}

/* Ends with the slow ways. */
static struct elf_file *finish_search(struct search *search) {
    try_any_name(search);
    if (search->found == NULL)
        try_path(search, debuginfod_fetch(search->context, search->kind, search->identity->build_id,
                                          search->identity->build_id_size));
    if (search->found == NULL)
        return search->without_dwarf;
    elf_file_close(search->without_dwarf);
    return search->found;
}

struct elf_file *locate_binary(struct symbol_context *context,
                               const struct symbol_module_identity *identity,
                               const char **problem) {
    if (identity->image_size > 0) {
        void *image = memory_zeroed(identity->image_size, 1);
        memcpy(image, identity->image, identity->image_size);
        *problem = "its copy in the recording is corrupt";
        return elf_file_from_image(image, identity->image_size);
    }
    struct search search = {.context = context, .identity = identity, .kind = DEBUGINFOD_BINARY};
    try_path(&search, path_in_sysroot(context->options.sysroot, identity->path));
    *problem = search.problem != NULL ? search.problem : "it no longer exists";
    if (context->options.sysroot != NULL)
        try_path(&search, memory_copy_string(identity->path));
    search.is_offered = identity->build_id_size == 0;
    try_debug_directories(&search);
    if (search.found != NULL && search.is_offered && identity->file_size == SIZE_OF_A_GONE_FILE)
        context_warn(context,
                     "%s stands in for %s, which had no build id and was gone. Only their exported "
                     "symbols could be compared; link with -Wl,--build-id to be sure.",
                     search.found->path, identity->path);
    return finish_search(&search);
}

struct elf_file *locate_debug_file(struct symbol_context *context,
                                   const struct symbol_module_identity *identity,
                                   const struct elf_file *binary) {
    struct search search = {
        .context = context, .identity = identity, .kind = DEBUGINFOD_DEBUG_FILE};
    if (binary != NULL)
        search.link_name = dwelf_elf_gnu_debuglink(binary->elf, &search.link_checksum);
    if (identity->build_id_size == 0 && search.link_name == NULL)
        return NULL;
    try_debug_directories(&search);
    if (search.link_name != NULL)
        try_debug_link(&search);
    struct elf_file *found = finish_search(&search);
    if (found != NULL)
        found->binary_path =
            memory_copy_string(binary != NULL && binary->path ? binary->path : identity->path);
    return found;
}

struct elf_file *locate_shared_debug_file(struct symbol_context *context,
                                          const struct symbol_module_identity *link,
                                          const struct elf_file *user) {
    const struct symbolizer_options *options = &context->options;
    struct search search = {.context = context, .identity = link, .kind = DEBUGINFOD_DEBUG_FILE};
    char *real_path = user->path != NULL ? realpath(user->path, NULL) : NULL;
    if (link->path[0] == '/') {
        try_path(&search, path_in_sysroot(options->sysroot, link->path));
        try_path(&search, memory_copy_string(link->path));
    } else if (real_path != NULL) {
        char *home = path_directory(real_path);
        try_path(&search, memory_format("%s/%s", home, link->path));
        free(home);
    }
    free(real_path);
    /* A debug package that was unpacked somewhere else keeps its layout. */
    const char *packaged = strstr(link->path, "/.dwz/");
    for (size_t i = 0; packaged != NULL && i < options->debug_dir_count; i++)
        try_path(&search, memory_format("%s%s", options->debug_dirs[i], packaged));
    try_debug_directories(&search);
    return finish_search(&search);
}
