#include "unwind/x86_64_decode.h"

#ifdef __x86_64__
/* The form of each opcode.
 *   .  unknown          p  prefix              -  no operand
 *   m  ModRM            r  ModRM, writes reg   w  ModRM, writes r/m   x  ModRM, writes both
 *   M, R, W  the same with an 8-bit immediate  S, T  r and w with a full immediate
 *   b  8-bit immediate  z  full immediate      v  immediate as wide as the register */
static const char one_byte_forms[] = "wwrrbz..wwrrbz.." /* 00 */
                                     "wwrrbz..wwrrbz.." /* 10 */
                                     "wwrrbzp.wwrrbzp." /* 20 */
                                     "wwrrbzp.mmmmbzp." /* 30 */
                                     "................" /* 40 */
                                     "----------------" /* 50 */
                                     "...rppp.zSbR...." /* 60 */
                                     "bbbbbbbbbbbbbbbb" /* 70 */
                                     "WT.Wmmxxwwrr.r.." /* 80 */
                                     "----..----.-...." /* 90 */
                                     "....----bz------" /* a0 */
                                     "bbbbbbbbvvvvvvvv" /* b0 */
                                     "WW.-..WT.-......" /* c0 */
                                     "wwww....mmmmmmmm" /* d0 */
                                     "........zz.b...." /* e0 */
                                     "p.pp..ww--..--ww" /* f0 */;
static const char two_byte_forms[] = ".....-.......m.." /* 00 */
                                     "mmmmmmmmmmmmmmmm" /* 10 */
                                     "........mmmmrrmm" /* 20 */
                                     ".-.............." /* 30 */
                                     "rrrrrrrrrrrrrrrr" /* 40 */
                                     "rmmmmmmmmmmmmmmm" /* 50 */
                                     "mmmmmmmmmmmmmmmm" /* 60 */
                                     "MMMMmmm-....mmwm" /* 70 */
                                     "zzzzzzzzzzzzzzzz" /* 80 */
                                     "wwwwwwwwwwwwwwww" /* 90 */
                                     "..-mWw.....wWwmr" /* a0 */
                                     "ww.w..rrr.Wwrrrr" /* b0 */
                                     "xxMmMRM.----..--" /* c0 */
                                     "mmmmmmmrmmmmmmmm" /* d0 */
                                     "mmmmmmmmmmmmmmmm" /* e0 */
                                     "mmmmmmmmmmmmmmm." /* f0 */;

static int64_t read_signed(struct cursor *bytes, unsigned size) {
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)cursor_byte(bytes) << 8 * i;
    unsigned spare = 64 - 8 * size;
    return (int64_t)(value << spare) >> spare;
}

static void read_operands(struct cursor *bytes, struct instruction *instruction) {
    uint8_t modrm = cursor_byte(bytes);
    int mode = modrm >> 6;
    int low = modrm & 7;
    int high = instruction->rex & REX_BASE ? 8 : 0;
    instruction->reg = (modrm >> 3 & 7) | (instruction->rex & REX_REG ? 8 : 0);
    if (mode == 3) {
        instruction->rm = high | low;
        return;
    }
    instruction->base = mode == 0 && low == RBP ? RIP : high | low;
    if (low == RSP) {
        uint8_t sib = cursor_byte(bytes);
        bool has_index = (sib >> 3 & 7) != RSP || (instruction->rex & REX_INDEX);
        low = sib & 7;
        instruction->base = has_index || (mode == 0 && low == RBP) ? NONE : high | low;
    }
    if (mode != 0 || low == RBP)
        instruction->displacement = read_signed(bytes, mode == 1 ? 1 : 4);
}

/* Returns the opcode with the number of its map above it. */
static unsigned read_opcode(struct cursor *bytes, uint8_t first) {
    unsigned map = MAP_TWO_BYTE;
    if (first == OP_ESCAPE) {
        uint8_t second = cursor_byte(bytes);
        if (second != OP_ESCAPE_38 && second != OP_ESCAPE_3A)
            return map << 8 | second;
        map = second == OP_ESCAPE_38 ? MAP_38 : MAP_3A;
    } else if (first == OP_VEX_SHORT) {
        cursor_byte(bytes);
    } else if (first == OP_VEX || first == OP_EVEX) {
        map = cursor_byte(bytes) & 7;
        cursor_take(bytes, first == OP_VEX ? 1 : 2);
    } else {
        return first;
    }
    return map << 8 | cursor_byte(bytes);
}

static char form_of(unsigned opcode) {
    unsigned map = opcode >> 8;
    if (map == MAP_38 || map == MAP_3A)
        return map == MAP_38 ? 'm' : 'M';
    if (map > MAP_3A)
        return '.';
    return (map == MAP_TWO_BYTE ? two_byte_forms : one_byte_forms)[opcode & 0xff];
}

bool x86_64_decode(struct cursor *bytes, struct instruction *instruction) {
    *instruction = (struct instruction){.reg = NONE, .rm = NONE, .base = NONE};
    unsigned full_size = 4;
    uint8_t byte = cursor_byte(bytes);
    for (; one_byte_forms[byte] == 'p'; byte = cursor_byte(bytes))
        full_size = byte == PREFIX_16_BITS ? 2 : full_size;
    if ((byte & 0xf0) == REX) {
        instruction->rex = byte;
        full_size = byte & REX_WIDE ? 4 : full_size;
        byte = cursor_byte(bytes);
    }
    unsigned opcode = read_opcode(bytes, byte);
    char form = form_of(opcode);
    if (form_is_among(form, "mrwxMRWST"))
        read_operands(bytes, instruction);
    if ((opcode == OP_UNARY || opcode == OP_UNARY_BYTE) && instruction->reg == EXTENSION_TEST)
        form = opcode == OP_UNARY ? 'z' : 'b';
    if (form_is_among(form, "bMRW"))
        instruction->immediate = read_signed(bytes, 1);
    else if (form_is_among(form, "zvST"))
        instruction->immediate =
            read_signed(bytes, form == 'v' && (instruction->rex & REX_WIDE) ? 8 : full_size);
    instruction->opcode = opcode;
    instruction->form = form;
    return !bytes->failed && !form_is_among(form, ".p");
}

/* Code cannot be decoded backwards. But decodings from different starts soon fall into step with
 * the true one, so several of them vote. One that meets an unknown opcode abstains. */
bool unwind_x86_64_ends_on_boundary(const uint8_t *code, size_t size) {
    enum { STARTS = 15 };
    int votes = 0;
    for (size_t start = 0; start < STARTS && start < size / 2; start++) {
        struct cursor bytes = {(uintptr_t)code + start, (uintptr_t)code + size, false};
        struct instruction instruction;
        bool is_whole = true;
        while (is_whole && bytes.at < bytes.end)
            is_whole = x86_64_decode(&bytes, &instruction);
        votes += is_whole ? 1 : -(int)bytes.failed;
    }
    return votes >= 0;
}
#endif
