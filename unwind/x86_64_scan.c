/* Decodes just enough of an instruction to know its length, where control goes, and what happens
 * to rsp and rbp. Anything unknown ends the path. */
#include "unwind/cursor.h"
#include "unwind/scan.h"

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
    OP_MOVE_IMMEDIATE = 0xb8,
    OP_RETURN = 0xc3,
    OP_LEAVE = 0xc9,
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
};
enum { REX = 0x40, REX_WIDE = 8, REX_REG = 4, REX_INDEX = 2, REX_BASE = 1 };
/* What ModRM's reg field means in the opcodes that stand for groups. */
enum { EXTENSION_ADD = 0, EXTENSION_SUBTRACT = 5, EXTENSION_COMPARE = 7, EXTENSION_TEST = 0 };
enum { EXTENSION_CALL = 2, EXTENSION_JUMP = 4, EXTENSION_PUSH = 6 };
/* Registers as instructions number them, and operands that are no plain register. */
enum { RSP = 4, RBP = 5, NONE = -1, RIP = -2 };

struct instruction {
    unsigned opcode;
    char form;
    uint8_t rex;
    int reg;
    int rm;   /* NONE if the operand is in memory */
    int base; /* of that memory operand; NONE if it has an index */
    int64_t displacement;
    int64_t immediate;
};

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

static bool is_among(char form, const char *forms) {
    while (*forms != 0 && *forms != form)
        forms++;
    return *forms != 0;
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

static bool decode(struct cursor *bytes, struct instruction *instruction) {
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
    if (is_among(form, "mrwxMRWST"))
        read_operands(bytes, instruction);
    if ((opcode == OP_UNARY || opcode == OP_UNARY_BYTE) && instruction->reg == EXTENSION_TEST)
        form = opcode == OP_UNARY ? 'z' : 'b';
    if (is_among(form, "bMRW"))
        instruction->immediate = read_signed(bytes, 1);
    else if (is_among(form, "zvST"))
        instruction->immediate =
            read_signed(bytes, form == 'v' && (instruction->rex & REX_WIDE) ? 8 : full_size);
    instruction->opcode = opcode;
    instruction->form = form;
    return !bytes->failed && !is_among(form, ".p");
}

static struct scan_value get(const struct scan_path *path, int number) {
    if (number == RSP)
        return path->sp;
    return number == RBP ? path->fp : (struct scan_value){0};
}

static void set(struct scan_path *path, int number, struct scan_value value) {
    if (number == RSP)
        path->sp = value;
    else if (number == RBP)
        path->fp = value;
}

static struct scan_value pop(struct scan_path *path) {
    struct scan_value value = scan_load(path, path->sp);
    path->sp = scan_add(path->sp, WORD_SIZE);
    return value;
}

static void push(struct scan_path *path, int number) {
    path->sp = scan_add(path->sp, -WORD_SIZE);
    if (number == RBP)
        scan_store(path, path->sp, path->fp);
}

/* What the instruction writes, if that derives from rsp or rbp. */
static struct scan_value result_of(const struct instruction *instruction,
                                   const struct scan_path *path) {
    struct scan_value address = scan_add(get(path, instruction->base), instruction->displacement);
    struct scan_value rm = get(path, instruction->rm);
    switch (instruction->rex & REX_WIDE ? instruction->opcode : 0) {
    case OP_MOVE_TO_RM:
        return get(path, instruction->reg);
    case OP_MOVE_TO_REG:
        return instruction->rm == NONE ? scan_load(path, address) : rm;
    case OP_ADDRESS:
        return address;
    case OP_ARITHMETIC_FULL:
    case OP_ARITHMETIC_SHORT:
        if (instruction->reg == EXTENSION_ADD)
            return scan_add(rm, instruction->immediate);
        if (instruction->reg == EXTENSION_SUBTRACT)
            return scan_add(rm, -instruction->immediate);
        return (struct scan_value){0};
    default:
        return (struct scan_value){0};
    }
}

static void apply_data(const struct instruction *instruction, struct scan_path *path) {
    if (instruction->opcode >= OP_ARITHMETIC_BYTES && instruction->opcode <= OP_ARITHMETIC_SHORT &&
        instruction->reg == EXTENSION_COMPARE)
        return;
    struct scan_value result = result_of(instruction, path);
    if (instruction->opcode == OP_MOVE_TO_RM && instruction->reg == RBP && instruction->base == RSP)
        scan_store(path, scan_add(path->sp, instruction->displacement), result);
    if (is_among(instruction->form, "rRSx"))
        set(path, instruction->reg, result);
    if (is_among(instruction->form, "wWTx"))
        set(path, instruction->rm, result);
}

/* A PLT's header ends `push GOT+8(%rip); jmp *GOT+16(%rip)`, and the resolver drops two words. */
static bool enters_resolver(struct memory *code, uintptr_t jump) {
    enum { PUSH_SIZE = 6, PUSH_FROM_RIP = 0x35ff };
    uintptr_t before = 0;
    return memory_read(code, jump - PUSH_SIZE, &before) && (uint16_t)before == PUSH_FROM_RIP;
}

static enum scan_effect apply_indirect(const struct instruction *instruction, struct memory *code,
                                       uintptr_t start, struct scan_path *path) {
    switch (instruction->reg) {
    case EXTENSION_CALL:
        return SCAN_CALL;
    case EXTENSION_PUSH:
        push(path, NONE);
        return SCAN_NEXT;
    case EXTENSION_JUMP:
        /* Through the GOT it is a tail call. Through a register it may be a switch. */
        if (instruction->base != RIP)
            return SCAN_LOST;
        if (enters_resolver(code, start))
            path->sp = scan_add(path->sp, 2 * WORD_SIZE);
        path->link = pop(path);
        return SCAN_RETURN;
    default:
        apply_data(instruction, path);
        return instruction->reg < EXTENSION_CALL ? SCAN_NEXT : SCAN_LOST;
    }
}

static enum scan_effect apply(const struct instruction *instruction, struct scan_path *path) {
    int in_opcode = (int)(instruction->opcode & 7) | (instruction->rex & REX_BASE ? 8 : 0);
    switch (instruction->opcode) {
    case OP_BRANCH_SHORT ... OP_BRANCH_SHORT + 15:
    case OP_BRANCH ... OP_BRANCH + 15:
        return SCAN_BRANCH;
    case OP_JUMP:
    case OP_JUMP_SHORT:
        return SCAN_JUMP;
    case OP_CALL:
        return SCAN_CALL;
    case OP_RETURN:
        path->link = pop(path);
        return SCAN_RETURN;
    case OP_PUSH ... OP_PUSH + 7:
        push(path, in_opcode);
        break;
    case OP_PUSH_FULL:
    case OP_PUSH_BYTE:
        push(path, NONE);
        break;
    case OP_POP ... OP_POP + 7:
        set(path, in_opcode, pop(path));
        break;
    case OP_MOVE_IMMEDIATE ... OP_MOVE_IMMEDIATE + 7:
        set(path, in_opcode, (struct scan_value){0});
        break;
    case OP_LEAVE:
        path->sp = path->fp;
        path->fp = pop(path);
        break;
    default:
        apply_data(instruction, path);
    }
    return SCAN_NEXT;
}

enum scan_effect arch_simulate(struct memory *code, struct scan_path *path, uintptr_t *target) {
    uintptr_t start = path->pc;
    uintptr_t words[2] = {0};
    if (!memory_read(code, start, &words[0]))
        return SCAN_LOST;
    size_t size = memory_read(code, start + WORD_SIZE, &words[1]) ? sizeof words : WORD_SIZE;
    struct cursor bytes = {(uintptr_t)words, (uintptr_t)words + size, false};
    struct instruction instruction;
    if (!decode(&bytes, &instruction))
        return SCAN_LOST;
    path->pc += bytes.at - (uintptr_t)words;
    *target = path->pc + (uintptr_t)instruction.immediate;
    return instruction.opcode == OP_INDIRECT ? apply_indirect(&instruction, code, start, path)
                                             : apply(&instruction, path);
}
#endif
