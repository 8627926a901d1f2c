/* libdw cannot be handed a split unit: it opens the path that the skeleton names, and wants a plain
 * .dwo file there. So the unit is written as one to a memfd, and libdw gets a copy of the skeleton
 * that names it. From then on libdw does all the reading, and it checks the unit's id. */
#include "tools/symbols/split_link.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/symbols/split_package.h"

enum { STANDARD_VERSION = 5, ABBREVIATION_CODE = 1, OFFSET_SIZE = 4 };

static const char *const SPLIT_NAMES[SPLIT_SECTION_COUNT] = {
    [SPLIT_INFO] = ".debug_info.dwo",         [SPLIT_ABBREV] = ".debug_abbrev.dwo",
    [SPLIT_RNGLISTS] = ".debug_rnglists.dwo", [SPLIT_STR_OFFSETS] = ".debug_str_offsets.dwo",
    [SPLIT_STR] = ".debug_str.dwo",
};

/* What a split unit uses of its skeleton's file, and of the skeleton. */
static const char *const SHARED_SECTIONS[] = {".debug_addr", ".debug_line",   ".debug_line_str",
                                              ".debug_str",  ".debug_ranges", ".debug_rnglists"};
static const unsigned SHARED_OFFSETS[] = {DW_AT_stmt_list, DW_AT_addr_base, DW_AT_GNU_addr_base,
                                          DW_AT_rnglists_base, DW_AT_GNU_ranges_base};

struct skeleton {
    Dwarf_Die *root;
    Dwarf_Half version;
    uint8_t address_size;
    uint64_t id;
};

struct unit_writer {
    struct elf_bytes info;
    struct elf_bytes abbreviations;
};

/* Also finds .debug_x as .zdebug_x, the older way to mark compression. */
static bool is_named(const char *name, const char *wanted) {
    return strcmp(name, wanted) == 0 ||
           (strncmp(name, ".z", 2) == 0 && strcmp(name + 2, wanted + 1) == 0);
}

/* Steps to the next section of this name, and gives its contents. They are empty after the last. */
static struct split_bytes next_contents(const struct elf_file *file, Elf_Scn **section,
                                        const char *wanted) {
    GElf_Shdr header;
    const char *name;
    while (elf_file_next_section(file, section, &header, &name)) {
        if (header.sh_type == SHT_NOBITS || !is_named(name, wanted) ||
            !elf_file_inflate(file, *section))
            continue;
        if (name[1] == 'z')
            elf_compress_gnu(*section, 0, 0); /* It fails if that was done before. */
        Elf_Data *data = elf_getdata(*section, NULL);
        if (data != NULL && data->d_size > 0)
            return (struct split_bytes){data->d_buf, data->d_size};
    }
    return (struct split_bytes){0};
}

static struct split_bytes contents(const struct elf_file *file, const char *name) {
    return next_contents(file, &(Elf_Scn *){NULL}, name);
}

static bool read_unit(const struct elf_file *source, uint64_t id,
                      struct elf_bytes unit[SPLIT_SECTION_COUNT]) {
    struct split_bytes index = contents(source, ".debug_cu_index");
    if (index.size > 0) {
        struct split_bytes sections[SPLIT_SECTION_COUNT];
        for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++)
            sections[i] = contents(source, SPLIT_NAMES[i]);
        return split_package_extract(index, sections, id, unit);
    }
    /* Each type unit may have a section of its own. */
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++) {
        Elf_Scn *section = NULL;
        for (struct split_bytes part;
             (part = next_contents(source, &section, SPLIT_NAMES[i])).size > 0;)
            elf_bytes_add(&unit[i], part.start, part.size);
    }
    return unit[SPLIT_INFO].count > 0;
}

static void add_section(struct elf_builder *builder, const char *name, struct elf_bytes bytes) {
    elf_builder_add_section(builder, name, (Elf64_Shdr){.sh_type = SHT_PROGBITS});
    elf_builder_add_bytes(builder, bytes.items, bytes.count);
    free(bytes.items);
}

/* A memfd with the unit as a .dwo file, or NULL. */
static FILE *write_dwo(const struct elf_file *source, uint64_t id) {
    struct elf_bytes unit[SPLIT_SECTION_COUNT] = {0};
    bool is_found = read_unit(source, id, unit);
    struct elf_builder builder = {0};
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++)
        add_section(&builder, SPLIT_NAMES[i], unit[i]);
    struct elf_bytes image = elf_builder_finish(&builder);
    FILE *dwo = is_found ? fdopen(memfd_create("dwo", MFD_CLOEXEC), "w") : NULL;
    if (dwo != NULL && (fwrite(image.items, image.count, 1, dwo) != 1 || fflush(dwo) != 0)) {
        fclose(dwo);
        dwo = NULL;
    }
    free(image.items);
    return dwo;
}

static void put_number(struct elf_bytes *bytes, uint64_t number, size_t size) {
    elf_bytes_add(bytes, &number, size);
}

static void put_leb128(struct elf_bytes *bytes, unsigned number) {
    for (; number >= 0x80; number >>= 7)
        put_number(bytes, number | 0x80, 1);
    put_number(bytes, number, 1);
}

static void put_attribute(struct unit_writer *writer, unsigned name, unsigned form,
                          const void *value, size_t size) {
    put_leb128(&writer->abbreviations, name);
    put_leb128(&writer->abbreviations, form);
    elf_bytes_add(&writer->info, value, size);
}

static void put_header(struct unit_writer *writer, const struct skeleton *skeleton) {
    bool is_standard = skeleton->version >= STANDARD_VERSION;
    put_number(&writer->info, 0, OFFSET_SIZE); /* the length, which is known last */
    put_number(&writer->info, skeleton->version, sizeof skeleton->version);
    if (is_standard) {
        put_number(&writer->info, DW_UT_skeleton, 1);
        put_number(&writer->info, skeleton->address_size, 1);
        put_number(&writer->info, 0, OFFSET_SIZE);
        put_number(&writer->info, skeleton->id, sizeof skeleton->id);
    } else {
        put_number(&writer->info, 0, OFFSET_SIZE);
        put_number(&writer->info, skeleton->address_size, 1);
    }
    put_leb128(&writer->info, ABBREVIATION_CODE);
    put_leb128(&writer->abbreviations, ABBREVIATION_CODE);
    put_leb128(&writer->abbreviations, is_standard ? DW_TAG_skeleton_unit : DW_TAG_compile_unit);
    put_number(&writer->abbreviations, DW_CHILDREN_no, 1);
    if (!is_standard)
        put_attribute(writer, DW_AT_GNU_dwo_id, DW_FORM_data8, &skeleton->id, sizeof skeleton->id);
}

static struct unit_writer copy_skeleton(const struct skeleton *skeleton, const char *dwo_path) {
    struct unit_writer writer = {0};
    put_header(&writer, skeleton);
    put_attribute(&writer,
                  skeleton->version >= STANDARD_VERSION ? DW_AT_dwo_name : DW_AT_GNU_dwo_name,
                  DW_FORM_string, dwo_path, strlen(dwo_path) + 1);
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton->root, DW_AT_comp_dir, &attribute));
    if (folder != NULL)
        put_attribute(&writer, DW_AT_comp_dir, DW_FORM_string, folder, strlen(folder) + 1);
    Dwarf_Addr base = 0;
    dwarf_formaddr(dwarf_attr(skeleton->root, DW_AT_low_pc, &attribute), &base);
    put_attribute(&writer, DW_AT_low_pc, DW_FORM_addr, &base, skeleton->address_size);
    for (size_t i = 0; i < COUNT_OF(SHARED_OFFSETS); i++) {
        Dwarf_Word offset;
        if (dwarf_formudata(dwarf_attr(skeleton->root, SHARED_OFFSETS[i], &attribute), &offset) ==
            0)
            put_attribute(&writer, SHARED_OFFSETS[i], DW_FORM_sec_offset, &offset, OFFSET_SIZE);
    }
    put_attribute(&writer, 0, 0, NULL, 0);
    put_leb128(&writer.abbreviations, 0);
    uint32_t length = (uint32_t)writer.info.count - OFFSET_SIZE;
    memcpy(writer.info.items, &length, sizeof length);
    return writer;
}

/* The large sections are not copied, but borrowed from `file`. */
static struct elf_file *make_skeleton_file(const struct elf_file *file, struct unit_writer unit) {
    struct elf_builder builder = {0};
    add_section(&builder, ".debug_info", unit.info);
    add_section(&builder, ".debug_abbrev", unit.abbreviations);
    for (size_t i = 0; i < COUNT_OF(SHARED_SECTIONS); i++)
        add_section(&builder, SHARED_SECTIONS[i], (struct elf_bytes){0});
    struct elf_bytes image = elf_builder_finish(&builder);
    struct elf_file *made = elf_file_from_image(image.items, image.count);
    for (size_t i = 0; made != NULL && i < COUNT_OF(SHARED_SECTIONS); i++) {
        struct split_bytes bytes = contents(file, SHARED_SECTIONS[i]);
        elf_file_replace_contents(elf_file_section(made, SHARED_SECTIONS[i], &(GElf_Shdr){0}),
                                  bytes.start, bytes.size);
    }
    return made;
}

bool split_link_open(struct split_link *link, const struct elf_file *file, Dwarf_Die *skeleton,
                     const struct elf_file *source) {
    *link = (struct split_link){0};
    struct skeleton original = {.root = skeleton};
    if (dwarf_cu_info(skeleton->cu, &original.version, NULL, NULL, NULL, &original.id,
                      &original.address_size, NULL) != 0 ||
        original.address_size > sizeof(Dwarf_Addr))
        return false;
    FILE *dwo = write_dwo(source, original.id);
    if (dwo == NULL)
        return false;
    char *path = memory_format("/proc/self/fd/%d", fileno(dwo));
    link->skeleton_file = make_skeleton_file(file, copy_skeleton(&original, path));
    if (link->skeleton_file != NULL)
        link->dwarf = dwarf_begin_elf(link->skeleton_file->elf, DWARF_C_READ, NULL);
    dwarf_get_units(link->dwarf, NULL, &(Dwarf_CU *){NULL}, NULL, NULL, NULL, &link->root);
    free(path);
    fclose(dwo);
    if (link->root.addr == NULL)
        split_link_close(link);
    return link->root.addr != NULL;
}

void split_link_close(struct split_link *link) {
    dwarf_end(link->dwarf);
    elf_file_close(link->skeleton_file);
}
