#include "tools/symbols/split_units.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "tools/symbols/debug_folders.h"
#include "tools/symbols/paths.h"

static const char *string_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* Frees `path`. */
static bool is_special_file(char *path) {
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    free(path);
    return special;
}

/* The caller frees it. */
static char *real_path_of(const char *path) {
    char *real_path = path != NULL ? realpath(path, NULL) : NULL;
    return real_path != NULL ? real_path : memory_copy_string("");
}

/* Where a .dwo file was written. The caller frees it. */
static char *built_path_of(Dwarf_Die *root, const char *home, const char *name) {
    const char *folder = string_of(root, DW_AT_comp_dir);
    if (name[0] == '/')
        return memory_copy_string(name);
    if (folder != NULL && folder[0] == '/')
        return memory_format("%s/%s", folder, name);
    return memory_format("%s/%s/%s", home, folder != NULL ? folder : ".", name);
}

/* Frees `path`. */
static struct elf_file *open_source(char *path) {
    struct elf_file *file = elf_file_open(path, &(const char *){NULL});
    elf_file_release_descriptor(file);
    free(path);
    return file;
}

static void add_package(struct split_units *units, char *path) {
    struct elf_file *package = open_source(path);
    if (package != NULL)
        *ARRAY_APPEND(units->packages) = package;
}

static void open_packages(struct split_units *units) {
    const char *neighbours[] = {units->file->path, units->file->binary_path};
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        if (neighbours[i] == NULL)
            continue;
        char *real_path = real_path_of(neighbours[i]);
        add_package(units, memory_format("%s.dwp", neighbours[i]));
        if (real_path[0] != '\0' && strcmp(real_path, neighbours[i]) != 0)
            add_package(units, memory_format("%s.dwp", real_path));
        free(real_path);
    }
    const char *path;
    for (size_t i = 0; (path = debug_folders_package(units->context, i)) != NULL; i++)
        add_package(units, memory_copy_string(path));
    units->has_opened_packages = true;
}

static bool try_source(struct split_units *units, Dwarf_Die *root, const struct elf_file *source) {
    struct split_link link;
    if (source == NULL || !split_link_open(&link, units->file, root, source))
        return false;
    map_set(&units->link_by_skeleton, (uintptr_t)root->addr, 0, units->links.count);
    *ARRAY_APPEND(units->links) = link;
    return true;
}

/* Frees `path`. */
static bool try_path(struct split_units *units, Dwarf_Die *root, char *path) {
    struct elf_file *source = open_source(path);
    bool is_linked = try_source(units, root, source);
    elf_file_close(source);
    return is_linked;
}

static bool try_folder(struct split_units *units, Dwarf_Die *root, const char *folder,
                       const char *name) {
    return try_path(units, root, memory_format("%s/%s", folder, name)) ||
           try_path(units, root, memory_format("%s/%s", folder, basename(name)));
}

/* libdw reads packages from 0.191 on, but takes file names from the type units' line table. */
static bool try_packages(struct split_units *units, Dwarf_Die *root) {
    if (!units->has_opened_packages)
        open_packages(units);
    for (size_t i = 0; i < units->packages.count; i++) {
        if (try_source(units, root, units->packages.items[i]))
            return true;
    }
    return false;
}

/* For the places and forms that libdw does not know. */
static bool search(struct split_units *units, Dwarf_Die *root, const char *home, const char *name,
                   const char *built_path) {
    const struct symbolizer_options *options = &units->context->options;
    bool found = false;
    if (options->sysroot != NULL)
        found = try_path(units, root, path_in_sysroot(options->sysroot, built_path));
    found = found || try_path(units, root, memory_copy_string(built_path)) ||
            try_folder(units, root, home, name);
    for (size_t i = 0; !found && i < options->debug_dir_count; i++)
        found = try_folder(units, root, options->debug_dirs[i], name);
    return found;
}

static void warn_of_missing(struct split_units *units, Dwarf_Die *root, const char *built_path) {
    const struct elf_file *file = units->file;
    const char *path = file->path != NULL ? file->path : "the vdso";
    /* With -fsplit-dwarf-inlining, the skeleton has the inlined functions too. */
    const char *loss = dwarf_haschildren(root) > 0 ? "have only their bare names" : "are missing";
    if (!units->has_warned)
        context_warn(units->context,
                     "%s keeps debug data in %s, which is missing or from another build, so "
                     "inlined functions %s. Give the folder of that file or of this "
                     "build's .dwp package with --debug-dir, or put the package at %s.dwp.",
                     path, built_path, loss, file->binary_path != NULL ? file->binary_path : path);
    units->has_warned = true;
}

Dwarf_Die split_units_find(struct split_units *units, Dwarf_Die *root) {
    const char *name = string_of(root, DW_AT_dwo_name);
    if (name == NULL)
        name = string_of(root, DW_AT_GNU_dwo_name);
    if (name == NULL)
        return *root;
    uint32_t known = map_find(&units->link_by_skeleton, (uintptr_t)root->addr, 0);
    if (known != MAP_ABSENT)
        return units->links.items[known].root;
    if (try_packages(units, root))
        return units->links.items[units->links.count - 1].root;
    char *real_path = real_path_of(units->file->path);
    char *home = path_directory(real_path);
    char *built_path = built_path_of(root, home, name);
    Dwarf_Die split = {0};
    /* libdw opens these itself, and would wait for ever on a FIFO. */
    if (!is_special_file(memory_format("%s.dwp", real_path)) &&
        !is_special_file(memory_format("%s/%s", home, name)) &&
        !is_special_file(memory_copy_string(built_path)))
        dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    /* A unit has no name if libdw could not inflate its strings. */
    if ((split.addr == NULL || string_of(&split, DW_AT_name) == NULL) &&
        search(units, root, home, name, built_path))
        split = units->links.items[units->links.count - 1].root;
    if (split.addr == NULL)
        warn_of_missing(units, root, built_path);
    free(built_path);
    free(home);
    free(real_path);
    return split.addr != NULL ? split : *root;
}

void split_units_close(struct split_units *units) {
    for (size_t i = 0; i < units->links.count; i++)
        split_link_close(&units->links.items[i]);
    for (size_t i = 0; i < units->packages.count; i++)
        elf_file_close(units->packages.items[i]);
    free(units->links.items);
    free(units->packages.items);
    map_free(&units->link_by_skeleton);
}
