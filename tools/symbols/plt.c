#include "tools/symbols/plt.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/map.h"

enum { SHORT_STUB_SIZE = 8, STUB_SIZE = 16, X86_JUMP_SIZE = 6, ARM_INSTRUCTION_SIZE = 4 };

struct decoder {
    struct plt *plt;
    struct map target_by_slot; /* by the address of a slot of the global offset table */
};

static bool fills_code_slot(uint16_t machine, uint64_t type) {
    if (machine == EM_X86_64)
        return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
               type == R_X86_64_IRELATIVE;
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_IRELATIVE;
}

static void add_targets(struct decoder *decoder, const struct elf_file *binary, Elf_Scn *section,
                        const GElf_Shdr *header) {
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Scn *symbol_section = elf_getscn(binary->elf, header->sh_link);
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    GElf_Shdr symbols_header = {0};
    gelf_getshdr(symbol_section, &symbols_header);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation) != NULL; i++) {
        if (!fills_code_slot(binary->header.e_machine, GELF_R_TYPE(relocation.r_info)))
            continue;
        struct plt_target target = {.resolver = (uint64_t)relocation.r_addend};
        int index = (int)GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        if (index > 0 && gelf_getsym(symbols, index, &symbol) != NULL)
            target.symbol = elf_strptr(binary->elf, symbols_header.sh_link, symbol.st_name);
        map_set(&decoder->target_by_slot, relocation.r_offset, 0, decoder->plt->targets.count);
        *ARRAY_APPEND(decoder->plt->targets) = target;
    }
}

static uint32_t word_at(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

/* The target of `jmp *slot(%rip)`, if that is the instruction here. */
static uint32_t x86_jump_target(const struct decoder *decoder, const uint8_t *bytes,
                                uint64_t address) {
    if (bytes[0] != 0xff || bytes[1] != 0x25)
        return MAP_ABSENT;
    uint64_t slot = address + X86_JUMP_SIZE + (uint64_t)(int32_t)word_at(bytes + 2);
    return map_find(&decoder->target_by_slot, slot, 0);
}

static void decode_x86(struct decoder *decoder, const uint8_t *bytes, size_t size,
                       uint64_t address) {
    static const uint8_t PUSH = 0x68;
    for (size_t jump = 0; jump + X86_JUMP_SIZE <= size; jump++) {
        uint32_t target = x86_jump_target(decoder, bytes + jump, address + jump);
        if (target == MAP_ABSENT)
            continue;
        /* A short stub is the jump and padding. A long one may start with endbr64, a prefix or the
         * stub's number, or go on with the push of lazy binding. */
        size_t after = jump + X86_JUMP_SIZE;
        bool is_short = jump % SHORT_STUB_SIZE == 0 && after < size && bytes[after] != PUSH &&
                        bytes[after] != 0xcc;
        size_t stub_size = is_short ? SHORT_STUB_SIZE : STUB_SIZE;
        uint64_t start = address + jump - jump % stub_size;
        range_index_add(&decoder->plt->stubs, start, start + stub_size, target);
    }
}

/* A stub starts with `adrp x16, page` and `ldr x17, [x16, offset]`. */
static void decode_arm(struct decoder *decoder, const uint8_t *bytes, size_t size,
                       uint64_t address) {
    for (size_t i = 0; i + STUB_SIZE <= size; i += ARM_INSTRUCTION_SIZE) {
        uint32_t adrp = word_at(bytes + i);
        uint32_t load = word_at(bytes + i + ARM_INSTRUCTION_SIZE);
        if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        int64_t pages = (int64_t)((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3));
        pages = (pages ^ 0x100000) - 0x100000;
        uint64_t page = ((address + i) & ~UINT64_C(0xfff)) + ((uint64_t)pages << 12);
        uint32_t target = map_find(&decoder->target_by_slot, page + (load >> 10 & 0xfff) * 8, 0);
        if (target != MAP_ABSENT)
            range_index_add(&decoder->plt->stubs, address + i, address + i + STUB_SIZE, target);
    }
}

void plt_load(struct plt *plt, const struct elf_file *binary) {
    uint16_t machine = binary->header.e_machine;
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        return;
    struct decoder decoder = {.plt = plt};
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; elf_file_next_section(binary, &section, &header, &name);) {
        if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            add_targets(&decoder, binary, section, &header);
    }
    for (Elf_Scn *section = NULL; elf_file_next_section(binary, &section, &header, &name);) {
        bool has_stubs = strncmp(name, ".plt", strlen(".plt")) == 0 || strcmp(name, ".iplt") == 0;
        Elf_Data *data = has_stubs ? elf_rawdata(section, NULL) : NULL;
        if (data == NULL || data->d_buf == NULL)
            continue;
        if (machine == EM_X86_64)
            decode_x86(&decoder, data->d_buf, data->d_size, header.sh_addr);
        else
            decode_arm(&decoder, data->d_buf, data->d_size, header.sh_addr);
    }
    range_index_finish(&plt->stubs);
    map_free(&decoder.target_by_slot);
}

void plt_free(struct plt *plt) {
    range_index_free(&plt->stubs);
    free(plt->targets.items);
}
