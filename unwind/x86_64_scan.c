/* Works out where control goes after an instruction, and what happens to rsp and rbp. Anything
 * unknown ends the path. */
#include "unwind/scan.h"
#include "unwind/x86_64_decode.h"

#ifdef __x86_64__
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
    if (form_is_among(instruction->form, "rRSx"))
        set(path, instruction->reg, result);
    if (form_is_among(instruction->form, "wWTx"))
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
    if (!x86_64_decode(&bytes, &instruction))
        return SCAN_LOST;
    path->pc += bytes.at - (uintptr_t)words;
    *target = path->pc + (uintptr_t)instruction.immediate;
    return instruction.opcode == OP_INDIRECT ? apply_indirect(&instruction, code, start, path)
                                             : apply(&instruction, path);
}
#endif
