#include "tools/symbols/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "tools/base/map.h"

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70, HEADER_POINTER_OFFSET = 4 };

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    uint64_t address; /* of `next` */
    bool wide;
    bool failed;
};

static uint64_t read_integer(struct cursor *cursor, size_t size, bool is_signed) {
    if (size == 0 || size > (size_t)(cursor->end - cursor->next)) {
        cursor->failed = true;
        return 0;
    }
    uint64_t value = is_signed && (int8_t)cursor->next[size - 1] < 0 ? UINT64_MAX : 0;
    for (size_t i = size; i > 0; i--)
        value = value << 8 | cursor->next[i - 1];
    cursor->next += size;
    cursor->address += size;
    return value;
}

/* 0 for the formats of variable size, which no linker can relocate. */
static size_t encoded_size(const struct cursor *cursor, uint32_t encoding) {
    switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
    case DW_EH_PE_absptr:
        return cursor->wide ? sizeof(uint64_t) : sizeof(uint32_t);
    case DW_EH_PE_udata2:
        return sizeof(uint16_t);
    case DW_EH_PE_udata4:
        return sizeof(uint32_t);
    case DW_EH_PE_udata8:
        return sizeof(uint64_t);
    default:
        return 0;
    }
}

static uint64_t read_encoded(struct cursor *cursor, uint32_t encoding) {
    uint64_t base = (encoding & BASE_MASK) == DW_EH_PE_pcrel ? cursor->address : 0;
    return base + read_integer(cursor, encoded_size(cursor, encoding), encoding & DW_EH_PE_signed);
}

static bool is_wide(const struct elf_file *binary) {
    return binary->header.e_ident[EI_CLASS] == ELFCLASS64;
}

/* How the entries that share this CIE write their addresses. */
static uint32_t address_encoding(const Dwarf_CIE *cie, bool wide) {
    if (cie->augmentation[0] != 'z' || cie->augmentation_data == NULL)
        return DW_EH_PE_absptr;
    struct cursor cursor = {.next = cie->augmentation_data,
                            .end = cie->augmentation_data + cie->augmentation_data_size,
                            .wide = wide};
    for (const char *letter = cie->augmentation + 1; *letter != '\0'; letter++) {
        if (*letter != 'R' && *letter != 'P' && *letter != 'L')
            continue;
        uint32_t encoding = (uint32_t)read_integer(&cursor, 1, false);
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P')
            read_encoded(&cursor, encoding);
    }
    return DW_EH_PE_absptr;
}

/* For a binary without section headers. */
static uint64_t address_from_segment(const struct elf_file *binary) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment) != NULL; i++) {
        size_t size = 0;
        const uint8_t *header = segment.p_type == PT_GNU_EH_FRAME
                                    ? elf_file_bytes_at(binary, segment.p_vaddr, &size)
                                    : NULL;
        if (header == NULL || size <= HEADER_POINTER_OFFSET)
            continue;
        struct cursor cursor = {header + HEADER_POINTER_OFFSET, header + size,
                                segment.p_vaddr + HEADER_POINTER_OFFSET, is_wide(binary), false};
        return read_encoded(&cursor, header[1]);
    }
    return 0;
}

static void add_entry(struct unwind_table *table, struct cursor cursor, uint32_t encoding) {
    uint64_t start = read_encoded(&cursor, encoding);
    uint64_t size = read_encoded(&cursor, encoding & FORMAT_MASK);
    if (!cursor.failed && start != 0)
        range_index_add(&table->entries, start, start + size, 0);
}

static void load(struct unwind_table *table) {
    const struct elf_file *binary = table->binary;
    GElf_Shdr header;
    bool has_section = elf_file_section(binary, ".eh_frame", &header) != NULL;
    uint64_t address = has_section ? header.sh_addr : address_from_segment(binary);
    Elf_Data data = {0};
    const uint8_t *bytes = elf_file_bytes_at(binary, address, &data.d_size);
    if (address == 0 || bytes == NULL || binary->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return;
    data.d_buf = (void *)bytes;
    if (has_section && header.sh_size < data.d_size)
        data.d_size = header.sh_size;

    struct map encodings = {0};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next = 0;
    for (Dwarf_Off offset = 0;
         dwarf_next_cfi(binary->header.e_ident, &data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            map_set(&encodings, offset, 0, address_encoding(&entry.cie, is_wide(binary)));
            continue;
        }
        uint32_t encoding = map_find(&encodings, entry.fde.CIE_pointer, 0);
        struct cursor cursor = {entry.fde.start, entry.fde.end,
                                address + (uint64_t)(entry.fde.start - bytes), is_wide(binary),
                                false};
        if (encoding != MAP_ABSENT && cursor.next <= cursor.end)
            add_entry(table, cursor, encoding);
    }
    map_free(&encodings);
    range_index_finish(&table->entries);
}

const struct range *unwind_table_find(struct unwind_table *table, uint64_t address) {
    if (!table->loaded && table->binary != NULL)
        load(table);
    table->loaded = true;
    return range_index_find(&table->entries, address);
}

void unwind_table_free(struct unwind_table *table) {
    range_index_free(&table->entries);
}
