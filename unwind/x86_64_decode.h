/* Decodes just enough of an x86-64 instruction to know its length, its opcode and its operands.
 * Signal-safe. */
#ifndef XAGENT_UNWIND_X86_64_DECODE_H
#define XAGENT_UNWIND_X86_64_DECODE_H

#include "unwind/cursor.h"

enum { MAP_TWO_BYTE = 1, MAP_38, MAP_3A };
enum {
    OP_PUSH = 0x50,
    OP_POP = 0x58,
    OP_PUSH_FULL = 0x68,
    OP_PUSH_BYTE = 0x6a,
    OP_BRANCH_SHORT = 0x70,
    OP_ARITHMETIC_BYTES = 0x80,
    OP_ARITHMETIC_FULL = 0x81,
    OP_ARITHMETIC_SHORT = 0x83,
    OP_MOVE_TO_RM = 0x89,
    OP_MOVE_TO_REG = 0x8b,
    OP_ADDRESS = 0x8d,
    OP_POP_TO_RM = 0x8f,
    OP_PUSH_FLAGS = 0x9c,
    OP_POP_FLAGS = 0x9d,
    OP_MOVE_IMMEDIATE = 0xb8,
    OP_RETURN = 0xc3,
    OP_LEAVE = 0xc9,
    OP_LOOP = 0xe0,
    OP_CALL = 0xe8,
    OP_JUMP = 0xe9,
    OP_JUMP_SHORT = 0xeb,
    OP_UNARY_BYTE = 0xf6,
    OP_UNARY = 0xf7,
    OP_INDIRECT = 0xff,
    OP_ESCAPE = 0x0f,
    OP_ESCAPE_38 = 0x38,
    OP_ESCAPE_3A = 0x3a,
    OP_VEX = 0xc4,
    OP_VEX_SHORT = 0xc5,
    OP_EVEX = 0x62,
    OP_BRANCH = MAP_TWO_BYTE << 8 | 0x80,
    PREFIX_16_BITS = 0x66,
    PREFIX_SHORT_ADDRESS = 0x67,
    PREFIX_REPEAT = 0xf3,
};
enum { REX = 0x40, REX_WIDE = 8, REX_REG = 4, REX_INDEX = 2, REX_BASE = 1 };
/* What ModRM's reg field means in the opcodes that stand for groups. */
enum { EXTENSION_ADD = 0, EXTENSION_SUBTRACT = 5, EXTENSION_COMPARE = 7, EXTENSION_TEST = 0 };
enum { EXTENSION_CALL = 2, EXTENSION_JUMP = 4, EXTENSION_PUSH = 6 };
/* Registers as instructions number them, and operands that are no plain register. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R11 = 11, NONE = -1, RIP = -2 };

struct instruction {
    unsigned opcode;
    char form;    /* a letter of the tables in x86_64_decode.c */
    uint8_t rex;  /* or the same bits of a VEX or EVEX prefix */
    bool is_vex;  /* or EVEX */
    bool repeats; /* has that prefix, which also selects among vector instructions */
    int vex_operand;
    int reg;
    int rm;   /* NONE if the operand is in memory */
    int base; /* of that memory operand; NONE if it has an index */
    int64_t displacement;
    int64_t immediate;
};

static inline bool form_is_among(char form, const char *forms) {
    while (*forms != 0 && *forms != form)
        forms++;
    return *forms != 0;
}

/* False if the opcode is unknown, or the bytes end early. */
bool x86_64_decode(struct cursor *bytes, struct instruction *instruction);

/* A bit for each general register that it writes, apart from what control flow, pushes, pops and
 * OP_MOVE_IMMEDIATE do. */
unsigned x86_64_written_registers(const struct instruction *instruction);

#endif
