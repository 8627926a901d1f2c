#include "tools/annotate/decode.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_X86 = 15, AARCH64_SIZE = 4 };
enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, MAP_0F = 1, MAP_0F3A = 3, VZEROUPPER = 0x77 };
enum { REX = 0x40, ESCAPE = 0x0f, ESCAPE_38 = 0x38, ESCAPE_3A = 0x3a };

/* The ModRM byte, with the SIB byte and the displacement that it calls for. */
static size_t operand_size(const uint8_t *modrm) {
    unsigned mode = modrm[0] >> 6;
    bool has_sib = mode != 3 && (modrm[0] & 7) == 4;
    unsigned base = modrm[has_sib] & 7;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/* The size of an AVX or AVX-512 instruction, or 0 for any other. Capstone does not know them all,
 * and one wrong size would garble the instructions that follow. */
static size_t vector_size(const uint8_t *code, size_t available) {
    uint8_t bytes[LONGEST_X86] = {0};
    memcpy(bytes, code, MIN(available, sizeof(bytes)));
    size_t prefix = bytes[0] == VEX2 ? 2 : bytes[0] == VEX3 ? 3 : bytes[0] == EVEX ? 4 : 0;
    unsigned map = bytes[0] == VEX2 ? MAP_0F : bytes[1] & 7;
    uint8_t opcode = bytes[prefix];
    if (prefix == 0 || (map == MAP_0F && opcode == VZEROUPPER)) {
        return 0;
    }
    static const uint8_t with_immediate[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
    bool has_immediate =
        map == MAP_0F3A ||
        (map == MAP_0F && memchr(with_immediate, opcode, sizeof(with_immediate)) != NULL);
    return MIN(prefix + 1 + operand_size(&bytes[prefix + 1]) + has_immediate, available);
}

/* Other new instructions follow the escape byte 0F, and nearly all have a ModRM byte. */
static size_t unknown_size(const uint8_t *code, size_t available) {
    uint8_t bytes[LONGEST_X86] = {0};
    memcpy(bytes, code, MIN(available, sizeof(bytes)));
    size_t size = bytes[0] == 0x66 || bytes[0] == 0xf2 || bytes[0] == 0xf3;
    size += (bytes[size] & 0xf0) == REX;
    if (bytes[size++] != ESCAPE) {
        return 1;
    }
    bool has_immediate = bytes[size] == ESCAPE_3A;
    size += has_immediate || bytes[size] == ESCAPE_38 ? 2 : 1;
    return MIN(size + operand_size(&bytes[size]) + has_immediate, available);
}

static char *describe_bytes(const uint8_t *bytes, size_t size) {
    char digits[LONGEST_X86 * sizeof(" ff")] = "";
    for (size_t offset = 0; offset < size; offset++) {
        sprintf(strchr(digits, '\0'), " %02x", bytes[offset]);
    }
    return memory_format("(unknown)%s", digits);
}

/* A branch has its target last: aarch64's cbz and tbz name a register and a bit before it. */
static uint64_t direct_target(csh handle, const cs_insn *decoded, bool is_x86) {
    if (!cs_insn_group(handle, decoded, CS_GRP_BRANCH_RELATIVE)) {
        return 0;
    }
    const cs_detail *detail = decoded->detail;
    int count = cs_op_count(handle, decoded, is_x86 ? X86_OP_IMM : ARM64_OP_IMM);
    int last = cs_op_index(handle, decoded, is_x86 ? X86_OP_IMM : ARM64_OP_IMM, (unsigned)count);
    if (last < 0) {
        return 0;
    }
    return (uint64_t)(is_x86 ? detail->x86.operands[last].imm : detail->arm64.operands[last].imm);
}

static void decode_range(struct annotate_listing *listing, csh handle, bool is_x86,
                         const struct symbol_code_range *range) {
    cs_insn *decoded = cs_malloc(handle);
    for (size_t offset = 0; offset < range->size;) {
        const uint8_t *next = range->bytes + offset;
        size_t left = range->size - offset;
        uint64_t address = range->start + offset;
        size_t size = is_x86 ? vector_size(next, left) : MIN(left, (size_t)AARCH64_SIZE);
        struct annotate_instruction *instruction = ARRAY_APPEND(listing->instructions);
        instruction->address = address;
        if (cs_disasm_iter(handle, &next, &left, &address, decoded) &&
            (size == 0 || size == decoded->size)) {
            instruction->size = decoded->size;
            instruction->target = direct_target(handle, decoded, is_x86);
            instruction->text = *decoded->op_str == '\0'
                                    ? memory_copy_string(decoded->mnemonic)
                                    : memory_format("%-7s %s", decoded->mnemonic, decoded->op_str);
        } else {
            instruction->size =
                size > 0 ? size : unknown_size(range->bytes + offset, range->size - offset);
            instruction->text = describe_bytes(range->bytes + offset, instruction->size);
        }
        offset += instruction->size;
    }
    cs_free(decoded, 1);
}

bool annotate_decode(struct annotate_listing *listing, const struct symbol_code *code, bool intel) {
    bool is_x86 = code->machine == EM_X86_64;
    csh handle;
    if ((!is_x86 && code->machine != EM_AARCH64) ||
        cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM, &handle) !=
            CS_ERR_OK) {
        return false;
    }
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    if (is_x86 && !intel) {
        cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    }
    for (size_t index = 0; index < code->count; index++) {
        decode_range(listing, handle, is_x86, &code->ranges[index]);
    }
    cs_close(&handle);
    return true;
}

void annotate_listing_free(struct annotate_listing *listing) {
    for (size_t index = 0; index < listing->instructions.count; index++) {
        free(listing->instructions.items[index].text);
    }
    free(listing->instructions.items);
}
