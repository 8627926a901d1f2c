#include "tools/symbols/debug_units.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>

#include "tools/symbols/locate.h"
#include "tools/symbols/paths.h"

enum { FIRST_VERSION_WITH_FILE_0 = 5 };

static const char *const UNUSED_SECTIONS[] = {"loc",   "loclists",     "macro",       "macinfo",
                                              "frame", "aranges",      "pubnames",    "pubtypes",
                                              "names", "gnu_pubnames", "gnu_pubtypes"};

static const char *path_of(const struct elf_file *file) {
    return file->path != NULL ? file->path : "the vdso";
}

static bool is_unused(const char *name) {
    for (size_t i = 0; i < COUNT_OF(UNUSED_SECTIONS); i++) {
        if (strcmp(name + strlen(".debug_"), UNUSED_SECTIONS[i]) == 0)
            return true;
    }
    return false;
}

/* libdw would inflate every section that it knows and that has contents, and pass in silence over
 * those that it cannot. Returns the name of one that is corrupt, or NULL. */
static const char *inflate_used_sections(const struct elf_file *file) {
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; elf_file_next_section(file, &section, &header, &name);) {
        if (!(header.sh_flags & SHF_COMPRESSED) || header.sh_type == SHT_NOBITS ||
            strncmp(name, ".debug_", strlen(".debug_")) != 0)
            continue;
        header.sh_type = SHT_NOBITS;
        if (is_unused(name))
            gelf_update_shdr(section, &header);
        else if (!elf_file_inflate(file, section))
            return name;
    }
    return NULL;
}

void debug_units_report_damage(struct debug_units *units) {
    if (!units->warned_of_damage)
        context_warn(units->context,
                     "the debug data in %s is corrupt (%s), so lines and inlined functions are "
                     "missing. Rebuild or reinstall it.",
                     path_of(units->file), dwarf_errmsg(-1));
    units->warned_of_damage = true;
}

static Dwarf *begin(struct debug_units *units, const struct elf_file *file) {
    const char *corrupt = inflate_used_sections(file);
    if (corrupt != NULL) {
        context_warn(units->context,
                     "the debug data in %s is corrupt (%s cannot be decompressed), so lines and "
                     "inlined functions are missing. Rebuild or reinstall it.",
                     path_of(file), corrupt);
        return NULL;
    }
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf == NULL)
        debug_units_report_damage(units);
    return dwarf;
}

/* Left to itself, libdw would open whatever the link names, and not check its build id. */
static bool attach_shared_file(struct debug_units *units) {
    struct symbol_module_identity link = {0};
    const void *build_id = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(units->dwarf, &link.path, &build_id);
    struct elf_supplement supplement;
    if (size > 0) {
        link.build_id = build_id;
        link.build_id_size = (size_t)size;
    } else if (elf_file_supplement(units->file, &supplement)) {
        link.path = supplement.path;
        link.build_id = supplement.checksum;
        link.build_id_size = supplement.checksum_size;
    } else {
        return true;
    }
    units->shared_file = locate_shared_debug_file(units->context, &link, units->file);
    if (units->shared_file == NULL) {
        context_warn(units->context,
                     "%s keeps part of its debug data in %s, which was not found, so lines and "
                     "inlined functions are missing. Give its folder with --debug-dir.",
                     path_of(units->file), link.path);
        return false;
    }
    units->shared_dwarf = begin(units, units->shared_file);
    elf_file_release_descriptor(units->shared_file);
    if (units->shared_dwarf != NULL)
        dwarf_setalt(units->dwarf, units->shared_dwarf);
    return units->shared_dwarf != NULL;
}

void debug_units_add_ranges(struct debug_units *units, Dwarf_Die *die, struct range_index *index,
                            size_t value) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    ptrdiff_t next = 0;
    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
        if (range_index_find(&units->file->code, start) != NULL)
            range_index_add(index, start, end, value);
    }
    if (next < 0)
        debug_units_report_damage(units);
}

bool debug_units_is_misread(const struct debug_units *units, Dwarf_Die *root) {
    uint8_t type = 0;
    return dwarf_cu_getdwarf(root->cu) == units->dwarf &&
           dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
           type == DW_UT_split_compile;
}

/* Each unit is asked for its ranges, as .debug_aranges is often missing or incomplete. */
static void index_units(struct debug_units *units) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    uint8_t type = 0;
    int result;
    while ((result = dwarf_get_units(units->dwarf, unit, &unit, NULL, &type, &root, NULL)) == 0) {
        if (type == 0 || dwarf_tag(&root) == DW_TAG_invalid) {
            debug_units_report_damage(units);
        } else if (type == DW_UT_compile || type == DW_UT_skeleton ||
                   debug_units_is_misread(units, &root)) {
            debug_units_add_ranges(units, &root, &units->by_address, units->roots.count);
            *ARRAY_APPEND(units->roots) = root;
        }
    }
    if (result < 0 || unit == NULL)
        debug_units_report_damage(units);
    range_index_finish(&units->by_address);
}

bool debug_units_open(struct debug_units *units, struct symbol_context *context,
                      const struct elf_file *file) {
    *units = (struct debug_units){
        .context = context, .file = file, .split = {.context = context, .file = file}};
    units->dwarf = begin(units, file);
    if (units->dwarf == NULL || !attach_shared_file(units))
        return false;
    index_units(units);
    return true;
}

void debug_units_close(struct debug_units *units) {
    split_units_close(&units->split);
    dwarf_end(units->dwarf);
    dwarf_end(units->shared_dwarf);
    elf_file_close(units->shared_file);
    free(units->roots.items);
    range_index_free(&units->by_address);
    map_free(&units->source_ids);
    free(units->sources.items);
    map_free(&units->file_table_ids);
    free(units->file_tables.items);
}

static const char *string_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

Dwarf_Die debug_units_contents(struct debug_units *units, Dwarf_Die *root) {
    return split_units_find(&units->split, root);
}

const char *debug_units_source(struct debug_units *units, Dwarf_Die *root, const char *name) {
    if (name == NULL)
        return NULL;
    size_t id =
        map_intern(&units->source_ids, (uintptr_t)root->cu, (uintptr_t)name, units->sources.count);
    if (id == units->sources.count) {
        char *path = path_of_source(string_of(root, DW_AT_comp_dir), name);
        *ARRAY_APPEND(units->sources) = context_keep(units->context, path);
    }
    return units->sources.items[id];
}

uint32_t debug_number(Dwarf_Attribute *attribute) {
    Dwarf_Word value = 0;
    return dwarf_formudata(attribute, &value) == 0 ? (uint32_t)value : 0;
}

Dwarf_Files *debug_units_files(struct debug_units *units, Dwarf_Die *root) {
    Dwarf_Files *files = NULL;
    if (!debug_units_is_misread(units, root))
        return dwarf_getsrcfiles(root, &files, NULL) == 0 ? files : NULL;
    size_t id =
        map_intern(&units->file_table_ids, (uintptr_t)root->cu, 0, units->file_tables.count);
    if (id == units->file_tables.count) {
        Dwarf_Attribute attribute;
        Dwarf_Word offset = 0;
        if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) == 0)
            dwarf_next_lines(units->dwarf, offset, &(Dwarf_Off){0}, &(Dwarf_CU *){NULL}, &files,
                             &(size_t){0}, NULL, NULL);
        *ARRAY_APPEND(units->file_tables) = files;
    }
    return units->file_tables.items[id];
}

const char *debug_units_source_of(struct debug_units *units, Dwarf_Attribute *attribute) {
    Dwarf_Die root;
    Dwarf_Half version = 0;
    /* The number counts in the unit that holds the attribute, which after LTO or dwz is not the
     * one that holds the code. */
    if (attribute == NULL ||
        dwarf_cu_die(attribute->cu, &root, &version, NULL, NULL, NULL, NULL, NULL) == NULL)
        return NULL;
    uint32_t number = debug_number(attribute);
    if (number == 0 && version < FIRST_VERSION_WITH_FILE_0)
        return NULL;
    Dwarf_Files *files = debug_units_files(units, &root);
    return debug_units_source(units, &root, dwarf_filesrc(files, number, NULL, NULL));
}
