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
                                     "...rppppzSbR...." /* 60 */
                                     "bbbbbbbbbbbbbbbb" /* 70 */
                                     "WT.Wmmxxwwrr.r.w" /* 80 */
                                     "----..----.---.." /* 90 */
                                     "....----bz------" /* a0 */
                                     "bbbbbbbbvvvvvvvv" /* b0 */
                                     "WW.-..WT.-......" /* c0 */
                                     "wwww....mmmmmmmm" /* d0 */
                                     "bbbb....zz.b...." /* e0 */
                                     "p.pp.-ww--..--ww" /* f0 */;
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
                                     "xxMmMRM.--------" /* c0 */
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

/* Returns the number of the opcode's map. The prefix holds its register bits inverted. */
static unsigned read_vex(struct cursor *bytes, uint8_t first, struct instruction *instruction) {
    enum { IMPLIES_REPEAT = 2 };
    bool is_short = first == OP_VEX_SHORT;
    uint8_t head = cursor_byte(bytes);
    uint8_t tail = is_short ? head : cursor_byte(bytes);
    if (first == OP_EVEX)
        cursor_byte(bytes);
    instruction->is_vex = true;
    instruction->rex = REX | ((uint8_t)~head >> 5 & (is_short ? REX_REG : 7));
    instruction->repeats = (tail & 3) == IMPLIES_REPEAT;
    instruction->vex_operand = (uint8_t)~tail >> 3 & 15;
    return is_short ? MAP_TWO_BYTE : head & 7;
}

/* Returns the opcode with the number of its map above it. */
static unsigned read_opcode(struct cursor *bytes, uint8_t first, struct instruction *instruction) {
    unsigned map = MAP_TWO_BYTE;
    if (first == OP_ESCAPE) {
        uint8_t second = cursor_byte(bytes);
        if (second != OP_ESCAPE_38 && second != OP_ESCAPE_3A)
            return map << 8 | second;
        map = second == OP_ESCAPE_38 ? MAP_38 : MAP_3A;
    } else if (first == OP_VEX_SHORT || first == OP_VEX || first == OP_EVEX) {
        map = read_vex(bytes, first, instruction);
        if (map == 0)
            return OP_ESCAPE; /* whose form is unknown */
    } else {
        return first;
    }
    return map << 8 | cursor_byte(bytes);
}

static char two_byte_form(uint8_t code, const struct instruction *instruction) {
    switch (code) {
    case 0x41 ... 0x4b: /* with VEX, these work on mask registers */
    case 0x90 ... 0x92:
    case 0x98 ... 0x99:
    case 0x78 ... 0x7b: /* and these convert */
        return (char)(instruction->is_vex ? 'm' : two_byte_forms[code]);
    case 0x93: /* kmov to a general register */
        return instruction->is_vex ? 'r' : 'w';
    case 0x7e: /* movq, to a vector or from one */
        return instruction->repeats ? 'm' : 'w';
    default:
        return two_byte_forms[code];
    }
}

static char form_of(unsigned opcode, const struct instruction *instruction) {
    uint8_t code = opcode & 0xff;
    switch (opcode >> 8) {
    case 0:
        return one_byte_forms[code];
    case MAP_TWO_BYTE:
        return two_byte_form(code, instruction);
    case MAP_38: /* movbe, crc32, adcx and BMI */
        return code >= 0xf0 && code != 0xf3 ? 'r' : 'm';
    case MAP_3A: /* rorx, and the extractions from a vector */
        return (char)(code == 0xf0 ? 'R' : code >= 0x14 && code <= 0x17 ? 'W' : 'M');
    default:
        return '.';
    }
}

static bool has_modrm(char form) {
    return form == 'm' || form_is_among(form, "rwMRWxST");
}

bool x86_64_decode(struct cursor *bytes, struct instruction *instruction) {
    *instruction = (struct instruction){.reg = NONE, .rm = NONE, .base = NONE};
    unsigned full_size = 4;
    bool has_short_address = false;
    uint8_t byte = cursor_byte(bytes);
    for (; one_byte_forms[byte] == 'p'; byte = cursor_byte(bytes)) {
        full_size = byte == PREFIX_16_BITS ? 2 : full_size;
        has_short_address |= byte == PREFIX_SHORT_ADDRESS;
        instruction->repeats |= byte == PREFIX_REPEAT;
    }
    if ((byte & 0xf0) == REX) {
        instruction->rex = byte;
        full_size = byte & REX_WIDE ? 4 : full_size;
        byte = cursor_byte(bytes);
    }
    unsigned opcode = read_opcode(bytes, byte, instruction);
    char form = form_of(opcode, instruction);
    if (has_modrm(form))
        read_operands(bytes, instruction);
    if (has_short_address)
        instruction->base = NONE;
    if (opcode == OP_POP_TO_RM && instruction->reg != 0) /* AMD's XOP */
        form = '.';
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
