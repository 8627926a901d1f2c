#include "tools/symbols/dynamic_symbols.h"

#include <string.h>

#include "agent/shared/dynamic_table.h"
#include "tools/symbols/elf_builder.h"

static struct elf_file *make_file(const uint8_t *symbols, size_t symbols_size, const uint8_t *names,
                                  size_t names_size, uint64_t code_start, uint64_t code_end) {
    struct elf_builder builder = {0};
    elf_builder_add_section(&builder, ".text",
                            (Elf64_Shdr){.sh_type = SHT_NOBITS,
                                         .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                         .sh_addr = code_start,
                                         .sh_size = code_end - code_start});
    uint32_t link =
        elf_builder_add_section(&builder, ".dynstr", (Elf64_Shdr){.sh_type = SHT_STRTAB});
    elf_builder_add_bytes(&builder, names, names_size);
    elf_builder_add_section(
        &builder, ".dynsym",
        (Elf64_Shdr){.sh_type = SHT_DYNSYM, .sh_link = link, .sh_entsize = sizeof(Elf64_Sym)});
    elf_builder_add_bytes(&builder, symbols, symbols_size);
    struct elf_bytes image = elf_builder_finish(&builder);
    return elf_file_from_image(image.items, image.count);
}

static const uint8_t *whole_at(const struct elf_file *binary, uint64_t address, size_t size) {
    size_t available = 0;
    const uint8_t *bytes = elf_file_bytes_at(binary, address, &available);
    return size <= available ? bytes : NULL;
}

static bool read_binary(const void *binary, uint64_t address, void *out, size_t size) {
    const uint8_t *bytes = whole_at(binary, address, size);
    if (bytes != NULL)
        memcpy(out, bytes, size);
    return bytes != NULL;
}

static bool has_dynsym(const struct elf_file *binary) {
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; elf_file_next_section(binary, &section, &header, &name);) {
        if (header.sh_type == SHT_DYNSYM)
            return true;
    }
    return false;
}

struct loaded_table {
    const uint8_t *symbols;
    size_t symbols_size;
    const uint8_t *names;
    size_t names_size;
};

static bool find_table(const struct elf_file *binary, struct loaded_table *found) {
    if (binary->header.e_ident[EI_CLASS] != ELFCLASS64 ||
        binary->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    struct dynamic_object object = {.read = read_binary, .source = binary};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_DYNAMIC) {
            object.dynamic = segment.p_vaddr;
            object.dynamic_size = segment.p_filesz;
        }
    }
    struct dynamic_table table = dynamic_table_find(&object);
    size_t symbols_size = dynamic_table_count(&object, &table) * sizeof(Elf64_Sym);
    *found =
        (struct loaded_table){whole_at(binary, table.symbols, symbols_size), symbols_size,
                              whole_at(binary, table.names, table.names_size), table.names_size};
    return symbols_size > 0 && found->symbols != NULL && found->names != NULL;
}

bool dynamic_symbols_match(const struct elf_file *binary, const struct symbol_exports *exports) {
    struct loaded_table table;
    return find_table(binary, &table) && table.symbols_size == exports->symbols_size &&
           table.symbols_size + table.names_size == exports->size &&
           memcmp(table.symbols, exports->bytes, table.symbols_size) == 0 &&
           memcmp(table.names, exports->bytes + table.symbols_size, table.names_size) == 0;
}

struct elf_file *dynamic_symbols_from_segments(const struct elf_file *binary) {
    size_t code_count = binary->code.ranges.count;
    struct loaded_table table;
    if (has_dynsym(binary) || code_count == 0 || !find_table(binary, &table))
        return NULL;
    const struct range *code = binary->code.ranges.items;
    return make_file(table.symbols, table.symbols_size, table.names, table.names_size,
                     code[0].start, code[code_count - 1].end);
}

struct elf_file *dynamic_symbols_from_recording(const struct symbol_exports *exports) {
    if (exports->size == 0 || exports->symbols_size > exports->size)
        return NULL;
    return make_file(exports->bytes, exports->symbols_size, exports->bytes + exports->symbols_size,
                     exports->size - exports->symbols_size, 0, UINT64_MAX);
}
