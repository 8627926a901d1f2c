/* Which general registers an instruction writes, named in it or not. */
#include "unwind/x86_64_decode.h"

#ifdef __x86_64__
enum { TWO_BYTE = MAP_TWO_BYTE << 8, IN_MAP_38 = MAP_38 << 8 };

static unsigned bit(int number) {
    return number < 0 ? 0 : 1u << number;
}

static unsigned written_implicitly(const struct instruction *instruction) {
    unsigned opcode = instruction->opcode;
    switch (opcode) {
    case 0x00 ... 0x37: /* arithmetic with an immediate */
        return (opcode & 6) == 4 ? bit(RAX) : 0;
    case 0x90 ... 0x97: /* xchg, of which the first is nop */
        opcode = (opcode & 7) | (instruction->rex & REX_BASE ? 8 : 0);
        return opcode == RAX ? 0 : bit(RAX) | bit((int)opcode);
    case 0x98:                                /* cdqe */
    case TWO_BYTE | 0xb0 ... TWO_BYTE | 0xb1: /* cmpxchg */
        return bit(RAX);
    case 0x99: /* cqo */
        return bit(RDX);
    case 0xa4 ... 0xa7: /* strings */
    case 0xaa ... 0xaf:
        return bit(RAX) | bit(RCX) | bit(RSI) | bit(RDI);
    case TWO_BYTE | 0x05: /* syscall */
        return bit(RAX) | bit(RCX) | bit(R11);
    case TWO_BYTE | 0x31: /* rdtsc */
        return bit(RAX) | bit(RDX);
    case TWO_BYTE | 0xa2: /* cpuid */
        return bit(RAX) | bit(RBX) | bit(RCX) | bit(RDX);
    case TWO_BYTE | 0xc8 ... TWO_BYTE | 0xcf: /* bswap */
        return bit((int)(opcode & 7) | (instruction->rex & REX_BASE ? 8 : 0));
    case IN_MAP_38 | 0xf3: /* blsr */
    case IN_MAP_38 | 0xf6: /* mulx */
        return instruction->is_vex ? bit(instruction->vex_operand) : 0;
    default:
        return 0;
    }
}

static bool writes_byte(unsigned opcode) {
    switch (opcode) {
    case 0x00 ... 0x37:
    case 0x86 ... 0x8b:
    case 0xc0 ... 0xd3:
    case 0xf6 ... 0xff:
        return opcode % 2 == 0;
    case OP_ARITHMETIC_BYTES:
    case TWO_BYTE | 0x90 ... TWO_BYTE | 0x9f: /* setcc */
        return true;
    default:
        return false;
    }
}

unsigned x86_64_written_registers(const struct instruction *instruction) {
    enum { EXTENSION_MULTIPLY = 4 }; /* and the divisions after it */
    unsigned opcode = instruction->opcode;
    if (opcode >= OP_ARITHMETIC_BYTES && opcode <= OP_ARITHMETIC_SHORT &&
        instruction->reg == EXTENSION_COMPARE)
        return 0;
    if ((opcode == OP_UNARY || opcode == OP_UNARY_BYTE) && instruction->reg >= EXTENSION_MULTIPLY)
        return bit(RAX) | bit(RDX);
    unsigned named = (form_is_among(instruction->form, "rRSx") ? bit(instruction->reg) : 0) |
                     (form_is_among(instruction->form, "wWTx") ? bit(instruction->rm) : 0);
    /* Without REX, the numbers of rsp to rdi mean ah to bh. */
    if (instruction->rex == 0 && writes_byte(opcode))
        named = (named | named >> RSP) & (bit(RSP) - 1);
    return named | written_implicitly(instruction);
}
#endif
