#include "unwind/private_copy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __aarch64__
enum { MACHINE = EM_AARCH64, RELATIVE = R_AARCH64_RELATIVE, ABSOLUTE = R_AARCH64_ABS64 };
enum { DATA_SLOT = R_AARCH64_GLOB_DAT, CALL_SLOT = R_AARCH64_JUMP_SLOT };
#else
enum { MACHINE = EM_X86_64, RELATIVE = R_X86_64_RELATIVE, ABSOLUTE = R_X86_64_64 };
enum { DATA_SLOT = R_X86_64_GLOB_DAT, CALL_SLOT = R_X86_64_JUMP_SLOT };
#endif

/* DT_RELRSZ and DT_RELR, which older headers lack. */
enum { PACKED_SIZE_TAG = 35, PACKED_TAG = 36, PACKED_BITS = 63 };

enum { MOST_SEGMENTS = 32 };

struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[MOST_SEGMENTS];
};

static size_t page_start(size_t offset) {
    return offset - offset % (size_t)getpagesize();
}

static bool read_headers(int file, struct headers *headers) {
    const Elf64_Ehdr *header = &headers->file;
    return read(file, headers, sizeof *headers) == sizeof *headers &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_type == ET_DYN &&
           header->e_machine == MACHINE && header->e_phoff == sizeof *header &&
           header->e_phnum <= MOST_SEGMENTS;
}

static bool map_segment(const struct private_copy *copy, int file, const Elf64_Phdr *segment) {
    int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    size_t start = page_start(segment->p_vaddr);
    size_t file_end = segment->p_vaddr + segment->p_filesz;
    struct stat status;
    /* Touching a page past the end of a file that was cut short would kill the host. */
    if (fstat(file, &status) != 0 ||
        segment->p_offset + segment->p_filesz > (size_t)status.st_size ||
        mmap(copy->base + start, file_end - start, protection, MAP_PRIVATE | MAP_FIXED, file,
             (off_t)page_start(segment->p_offset)) == MAP_FAILED)
        return false;
    if (segment->p_flags & PF_W)
        memset(copy->base + file_end, 0, page_start(file_end + getpagesize() - 1) - file_end);
    return true;
}

/* The segments go over zeroed memory, which remains for the variables that the file does not hold.
 */
static bool map(struct private_copy *copy, int file, const struct headers *headers) {
    const Elf64_Phdr *end = headers->segments + headers->file.e_phnum;
    for (const Elf64_Phdr *segment = headers->segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            copy->size = segment->p_vaddr + segment->p_memsz;
    copy->base = mmap(NULL, copy->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy->base == MAP_FAILED)
        return false;
    bool is_mapped = true;
    for (const Elf64_Phdr *segment = headers->segments; segment < end; segment++) {
        if (segment->p_type == PT_LOAD)
            is_mapped = is_mapped && map_segment(copy, file, segment);
        else if (segment->p_type == PT_DYNAMIC)
            copy->dynamic = (const Elf64_Dyn *)(copy->base + segment->p_vaddr);
    }
    if (is_mapped && copy->dynamic != NULL)
        return true;
    munmap(copy->base, copy->size);
    return false;
}

static size_t dynamic_value(const struct private_copy *copy, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = copy->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static const void *dynamic_table(const struct private_copy *copy, Elf64_Sxword tag) {
    return copy->base + dynamic_value(copy, tag);
}

static void relocate(const struct private_copy *copy, Elf64_Sxword table, Elf64_Sxword size,
                     void *(*find_import)(const char *name)) {
    const Elf64_Sym *symbols = dynamic_table(copy, DT_SYMTAB);
    const char *names = dynamic_table(copy, DT_STRTAB);
    const Elf64_Rela *entry = dynamic_table(copy, table);
    for (size_t left = dynamic_value(copy, size) / sizeof *entry; left > 0; left--, entry++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
        size_t type = ELF64_R_TYPE(entry->r_info);
        if (type != RELATIVE && type != ABSOLUTE && type != DATA_SLOT && type != CALL_SLOT)
            continue;
        void *target = type != RELATIVE && symbol->st_shndx == SHN_UNDEF
                           ? find_import(names + symbol->st_name)
                           : copy->base + symbol->st_value;
        *(uintptr_t *)(copy->base + entry->r_offset) = (uintptr_t)target + entry->r_addend;
    }
}

/* An even entry is the place of a pointer. An odd one has a bit for each of the words that follow.
 */
static void relocate_packed(const struct private_copy *copy) {
    const uint64_t *entry = dynamic_table(copy, PACKED_TAG);
    uintptr_t *place = (uintptr_t *)copy->base;
    for (size_t left = dynamic_value(copy, PACKED_SIZE_TAG) / sizeof *entry; left > 0;
         left--, entry++) {
        if (*entry % 2 == 0) {
            place = (uintptr_t *)(copy->base + *entry);
            *place++ += (uintptr_t)copy->base;
            continue;
        }
        for (unsigned bit = 1; bit <= PACKED_BITS; bit++, place++)
            if (*entry >> bit & 1)
                *place += (uintptr_t)copy->base;
    }
}

bool private_copy_open(struct private_copy *copy, const char *path,
                       void *(*find_import)(const char *name)) {
    *copy = (struct private_copy){0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct headers headers;
    bool is_mapped = read_headers(file, &headers) && map(copy, file, &headers);
    close(file);
    if (!is_mapped)
        return false;
    relocate_packed(copy);
    relocate(copy, DT_RELA, DT_RELASZ, find_import);
    relocate(copy, DT_JMPREL, DT_PLTRELSZ, find_import);
    return true;
}

/* The hash table is the only place that says which symbols there are: each bucket starts a run of
 * them, whose last has an odd hash. */
void *private_copy_find(const struct private_copy *copy, const char *name) {
    const struct {
        uint32_t bucket_count, first_symbol, filter_size, filter_shift;
        uint64_t filter[];
    } *table = dynamic_table(copy, DT_GNU_HASH);
    if (dynamic_value(copy, DT_GNU_HASH) == 0)
        return NULL;
    const Elf64_Sym *symbols = dynamic_table(copy, DT_SYMTAB);
    const char *names = dynamic_table(copy, DT_STRTAB);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_size);
    const uint32_t *hashes = buckets + table->bucket_count;
    for (size_t bucket = 0; bucket < table->bucket_count; bucket++)
        for (size_t i = buckets[bucket]; i != 0;
             i = hashes[i - table->first_symbol] % 2 ? 0 : i + 1)
            if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
                return copy->base + symbols[i].st_value;
    return NULL;
}
