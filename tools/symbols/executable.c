#include "tools/symbols/executable.h"

#include <string.h>

#include "tools/symbols/elf_file.h"

static void read_segments(const struct elf_file *file, struct executable *executable) {
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(file->elf, index, &segment) != NULL; index++) {
        size_t size;
        const uint8_t *bytes = elf_file_bytes_at(file, segment.p_vaddr, &size);
        executable->has_unwind_table |= segment.p_type == PT_GNU_EH_FRAME;
        if (segment.p_type != PT_INTERP)
            continue;
        executable->is_dynamic = true;
        executable->uses_musl = bytes != NULL && segment.p_filesz <= size &&
                                memmem(bytes, segment.p_filesz, "ld-musl", 7) != NULL;
    }
}

bool executable_inspect(const char *path, struct executable *executable) {
    const char *problem;
    elf_version(EV_CURRENT);
    struct elf_file *file = elf_file_open(path, &problem);
    if (file == NULL)
        return false;
    GElf_Shdr header;
    *executable = (struct executable){
        .machine = file->header.e_machine,
        .is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64,
        /* The loader has no interpreter of its own, and can be run as a program. */
        .is_dynamic = elf_file_section(file, ".gnu.version_d", &header) != NULL,
        .has_symbols = elf_file_section(file, ".symtab", &header) != NULL,
        .has_debug_data = elf_file_has_dwarf(file),
        .has_build_id = elf_file_section(file, ".note.gnu.build-id", &header) != NULL,
    };
    read_segments(file, executable);
    elf_file_close(file);
    return true;
}
