#include "tools/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "tools/symbols/paths.h"

/* At best, four bytes of zstd stand for a block of 128 KiB. */
enum { COMPRESSED_WITH_ZSTD = 2, BEST_ZSTD_RATIO = 32 << 10 };

bool elf_file_next_section(const struct elf_file *file, Elf_Scn **section, GElf_Shdr *header,
                           const char **name) {
    size_t names = 0;
    *section = elf_nextscn(file->elf, *section);
    if (*section == NULL || gelf_getshdr(*section, header) == NULL ||
        elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    *name = elf_strptr(file->elf, names, header->sh_name);
    if (*name == NULL)
        *name = "";
    return true;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header) {
    const char *found;
    for (Elf_Scn *section = NULL; elf_file_next_section(file, &section, header, &found);) {
        if (header->sh_type != SHT_NOBITS && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_replace_contents(Elf_Scn *section, const void *bytes, size_t size) {
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *raw = elf_rawdata(section, NULL); /* which newer versions of libdw read */
    if (data == NULL || raw == NULL || gelf_getshdr(section, &header) == NULL)
        return false;
    data->d_buf = raw->d_buf = (void *)bytes;
    data->d_size = raw->d_size = size;
    data->d_type = header.sh_type == SHT_SYMTAB ? ELF_T_SYM : ELF_T_BYTE;
    header.sh_size = size;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return gelf_update_shdr(section, &header) != 0;
}

/* libelf knows zstd only from 0.189 on, and only if it was built with it. */
static bool inflate_zstd(const struct elf_file *file, Elf_Scn *section) {
    GElf_Chdr compression;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t header_size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (data == NULL || gelf_getchdr(section, &compression) == NULL ||
        compression.ch_type != COMPRESSED_WITH_ZSTD ||
        compression.ch_size / BEST_ZSTD_RATIO > data->d_size)
        return false;
    void *bytes = arena_allocate(file->inflated, compression.ch_size, 1);
    return ZSTD_decompress(bytes, compression.ch_size, (const char *)data->d_buf + header_size,
                           data->d_size - header_size) == compression.ch_size &&
           elf_file_replace_contents(section, bytes, compression.ch_size);
}

bool elf_file_inflate(const struct elf_file *file, Elf_Scn *section) {
    GElf_Shdr header;
    return gelf_getshdr(section, &header) != NULL &&
           (!(header.sh_flags & SHF_COMPRESSED) || elf_compress(section, 0, 0) >= 0 ||
            inflate_zstd(file, section));
}

static void index_code_segments(struct elf_file *file) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            range_index_add(&file->code, segment.p_vaddr, segment.p_vaddr + segment.p_memsz, 0);
    }
}

/* Returns whether all sections lie within the file. */
static bool index_code(struct elf_file *file, size_t file_size) {
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; elf_file_next_section(file, &section, &header, &name);) {
        if (header.sh_type != SHT_NOBITS &&
            (header.sh_offset > file_size || header.sh_size > file_size - header.sh_offset))
            return false;
        if (header.sh_flags & SHF_EXECINSTR)
            range_index_add(&file->code, header.sh_addr, header.sh_addr + header.sh_size, 0);
    }
    if (file->code.ranges.count == 0)
        index_code_segments(file);
    range_index_finish(&file->code);
    return true;
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_headers(struct elf_file *file) {
    size_t size = 0;
    size_t sections = 0;
    if (file->elf == NULL || gelf_getehdr(file->elf, &file->header) == NULL ||
        elf_rawfile(file->elf, &size) == NULL)
        return "it is not an ELF file";
    /* libelf takes a section table that lies past the end for an empty one. */
    if (elf_getshdrnum(file->elf, &sections) != 0 || (file->header.e_shoff != 0 && sections == 0) ||
        !index_code(file, size))
        return "it is truncated or corrupt";
    return NULL;
}

static struct elf_file *keep_if_sound(struct elf_file *file, const char **problem) {
    file->inflated = memory_zeroed(1, sizeof *file->inflated);
    *problem = read_headers(file);
    if (*problem == NULL)
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_open(const char *path, const char **problem) {
    struct stat status;
    int descriptor = path_open_regular(path, &status, problem);
    if (descriptor < 0)
        return NULL;
    struct elf_file *file = memory_zeroed(1, sizeof *file);
    file->path = memory_copy_string(path);
    file->descriptor = descriptor;
    file->status = status;
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    return keep_if_sound(file, problem);
}

struct elf_file *elf_file_from_image(void *image, size_t size) {
    struct elf_file *file = memory_zeroed(1, sizeof *file);
    file->image = image;
    file->descriptor = -1;
    file->elf = elf_memory(image, size);
    const char *problem;
    return keep_if_sound(file, &problem);
}

void elf_file_release_descriptor(struct elf_file *file) {
    if (file == NULL || file->descriptor < 0)
        return;
    if (file->elf != NULL)
        elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->descriptor);
    file->descriptor = -1;
}

void elf_file_close(struct elf_file *file) {
    if (file == NULL)
        return;
    elf_file_release_descriptor(file);
    elf_end(file->elf);
    range_index_free(&file->code);
    arena_free(file->inflated);
    free(file->inflated);
    free(file->binary_path);
    free(file->path);
    free(file->image);
    free(file);
}

/* The section is a version, a flag, a path, and a checksum after its size. */
bool elf_file_supplement(const struct elf_file *file, struct elf_supplement *supplement) {
    enum { FLAG_OFFSET = 2, PATH_OFFSET = 3 };
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, ".debug_sup", &header);
    if (!elf_file_inflate(file, section))
        return false;
    Elf_Data *data = elf_getdata(section, NULL);
    if (data == NULL || data->d_size <= PATH_OFFSET)
        return false;
    const char *bytes = data->d_buf;
    size_t size_offset = PATH_OFFSET + strnlen(bytes + PATH_OFFSET, data->d_size - PATH_OFFSET) + 1;
    if (size_offset >= data->d_size || (uint8_t)bytes[size_offset] >= data->d_size - size_offset)
        return false;
    *supplement = (struct elf_supplement){.is_shared_file = bytes[FLAG_OFFSET] != 0,
                                          .path = bytes + PATH_OFFSET,
                                          .checksum = (const uint8_t *)bytes + size_offset + 1,
                                          .checksum_size = (uint8_t)bytes[size_offset]};
    return true;
}

bool elf_file_has_build_id(const struct elf_file *file, const uint8_t *build_id, size_t size) {
    const void *found = NULL;
    ssize_t found_size = dwelf_elf_gnu_build_id(file->elf, &found);
    struct elf_supplement supplement;
    if (found_size <= 0 && elf_file_supplement(file, &supplement) && supplement.is_shared_file) {
        found = supplement.checksum;
        found_size = (ssize_t)supplement.checksum_size;
    }
    return size > 0 && found_size == (ssize_t)size && memcmp(found, build_id, size) == 0;
}

bool elf_file_has_dwarf(const struct elf_file *file) {
    GElf_Shdr header;
    return elf_file_section(file, ".debug_info", &header) != NULL ||
           elf_file_section(file, ".zdebug_info", &header) != NULL;
}

const uint8_t *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *size) {
    size_t file_size = 0;
    const char *bytes = elf_rawfile(file->elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment) != NULL; i++) {
        uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset < segment.p_filesz &&
            segment.p_offset <= file_size && segment.p_filesz <= file_size - segment.p_offset) {
            *size = segment.p_filesz - offset;
            return (const uint8_t *)bytes + segment.p_offset + offset;
        }
    }
    return NULL;
}
