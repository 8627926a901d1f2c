#include "tools/symbols/debug_folders.h"

#include <elfutils/libdwelf.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/map.h"
#include "tools/symbols/elf_file.h"

enum { MOST_ENTRIES = 100000 };

/* A file's key is the address of its interned build id, or 0 for a package. */
struct debug_folders {
    ARRAY(const char *) paths;
    struct map path_by_key; /* and by the position among the files of that key */
    struct map count_by_key;
};

static uintptr_t key_of(struct symbol_context *context, const void *build_id, size_t size) {
    return (uintptr_t)intern_bytes(&context->strings, build_id, size);
}

static void add_path(struct symbol_context *context, uintptr_t key, const char *path) {
    struct debug_folders *folders = context->debug_folders;
    uint32_t count = map_intern(&folders->count_by_key, key, 0, 0);
    map_set(&folders->count_by_key, key, 0, count + 1);
    map_set(&folders->path_by_key, key, count, folders->paths.count);
    *ARRAY_APPEND(folders->paths) = intern_string(&context->strings, path);
}

static void add_file(struct symbol_context *context, const char *path) {
    struct elf_file *file = elf_file_open(path, &(const char *){NULL});
    if (file == NULL)
        return;
    const void *build_id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &build_id);
    if (size > 0)
        add_path(context, key_of(context, build_id, (size_t)size), path);
    else if (elf_file_section(file, ".debug_cu_index", &(GElf_Shdr){0}) != NULL)
        add_path(context, 0, path);
    elf_file_close(file);
}

static int compare_names(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* Links to files count, but those to folders could lead anywhere. */
static void add_folder(struct symbol_context *context, const char *folder) {
    char *roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (walk == NULL)
        return;
    FTSENT *entry;
    for (size_t seen = 0; (entry = fts_read(walk)) != NULL && seen < MOST_ENTRIES; seen++) {
        if (entry->fts_info == FTS_SL ||
            (entry->fts_info == FTS_F && entry->fts_statp->st_size > (off_t)sizeof(Elf32_Ehdr)))
            add_file(context, entry->fts_path);
    }
    if (entry != NULL)
        context_warn(context,
                     "%s holds over 100,000 files and folders, so the rest were not searched for "
                     "renamed copies. If names are missing, give --debug-dir a smaller folder.",
                     folder);
    fts_close(walk);
}

static const char *find(struct symbol_context *context, uintptr_t key, size_t position) {
    if (context->debug_folders == NULL) {
        context->debug_folders = memory_zeroed(1, sizeof *context->debug_folders);
        for (size_t i = 0; i < context->options.debug_dir_count; i++)
            add_folder(context, context->options.debug_dirs[i]);
    }
    uint32_t found = map_find(&context->debug_folders->path_by_key, key, position);
    return found != MAP_ABSENT ? context->debug_folders->paths.items[found] : NULL;
}

const char *debug_folders_file(struct symbol_context *context, const uint8_t *build_id, size_t size,
                               size_t position) {
    return size > 0 ? find(context, key_of(context, build_id, size), position) : NULL;
}

const char *debug_folders_package(struct symbol_context *context, size_t position) {
    return find(context, 0, position);
}

void debug_folders_close(struct debug_folders *folders) {
    if (folders == NULL)
        return;
    free(folders->paths.items);
    map_free(&folders->path_by_key);
    map_free(&folders->count_by_key);
    free(folders);
}
