#include "agent/code/frame_sections.h"

#include <string.h>

enum { MOST_SECTIONS = 4096, HEADERS_AT_ONCE = 16, NAME_SIZE = 16 };

struct search {
    frame_sections_reader *read;
    void *file;
    const struct elf_image *image;
    Elf64_Shdr names;
    bool has_build_id;
};

static bool holds_build_id(const struct search *search, const Elf64_Shdr *section) {
    const struct elf_image *image = search->image;
    uint64_t offset = (uintptr_t)image->build_id - image->module.bias - section->sh_addr;
    uint8_t id[ELF_IMAGE_MAX_BUILD_ID];
    return section->sh_type == SHT_NOTE && offset < section->sh_size &&
           search->read(search->file, section->sh_offset + offset, id, image->build_id_size) &&
           memcmp(id, image->build_id, image->build_id_size) == 0;
}

#define IS_NAMED(name, wanted) (memcmp(name, wanted, sizeof(wanted)) == 0)

static void note_section(const struct search *search, const Elf64_Shdr *section,
                         struct frame_sections *sections) {
    char name[NAME_SIZE] = {0};
    uint64_t left = search->names.sh_size - section->sh_name;
    if (section->sh_type == SHT_NOBITS || (section->sh_flags & SHF_EXECINSTR) != 0 ||
        section->sh_name >= search->names.sh_size ||
        !search->read(search->file, search->names.sh_offset + section->sh_name, name,
                      left < sizeof name ? left : sizeof name))
        return;
    if (IS_NAMED(name, ".eh_frame") && section->sh_size > sections->eh_frame.sh_size)
        sections->eh_frame = *section;
    if (IS_NAMED(name, ".debug_frame") || IS_NAMED(name, ".zdebug_frame")) {
        sections->debug_frame = *section;
        sections->debug_frame.sh_flags |= name[1] == 'z' ? SHF_COMPRESSED : 0;
    }
}

bool frame_sections_find(frame_sections_reader *read, void *file, const struct elf_image *image,
                         struct frame_sections *sections) {
    struct search search = {read, file, image, .has_build_id = image->build_id_size == 0};
    Elf64_Ehdr header;
    Elf64_Shdr batch[HEADERS_AT_ONCE];
    *sections = (struct frame_sections){0};
    if (!read(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_shentsize != sizeof *batch || header.e_shnum > MOST_SECTIONS ||
        header.e_shstrndx >= header.e_shnum ||
        !read(file, header.e_shoff + header.e_shstrndx * sizeof *batch, &search.names,
              sizeof *batch))
        return false;
    for (size_t first = 0; first < header.e_shnum; first += HEADERS_AT_ONCE) {
        size_t left = header.e_shnum - first;
        size_t count = left < HEADERS_AT_ONCE ? left : HEADERS_AT_ONCE;
        if (!read(file, header.e_shoff + first * sizeof *batch, batch, count * sizeof *batch))
            return false;
        for (size_t i = 0; i < count; i++) {
            search.has_build_id = search.has_build_id || holds_build_id(&search, &batch[i]);
            note_section(&search, &batch[i], sections);
        }
    }
    return search.has_build_id;
}
