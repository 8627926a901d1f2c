/* Works out where control goes after an instruction, and what it does to the general registers.
 * Anything unknown ends the path. */
#include "unwind/scan_path.h"
#include "unwind/x86_64_decode.h"

#ifdef __x86_64__
static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

static struct scan_value get(const struct scan_path *path, int number) {
    if (number == RIP)
        return scan_add((struct scan_value){.origin = SCAN_PC}, (int64_t)(path->pc - path->start));
    return number == NONE ? (struct scan_value){0} : path->registers[dwarf_numbers[number]];
}

static void set(struct scan_path *path, int number, struct scan_value value) {
    if (number != NONE)
        path->registers[dwarf_numbers[number]] = value;
}

static void move_sp(struct scan_path *path, int64_t distance) {
    set(path, RSP, scan_add(get(path, RSP), distance));
}

static struct scan_value pop(struct scan_path *path) {
    struct scan_value value = scan_load(path, get(path, RSP));
    move_sp(path, WORD_SIZE);
    return value;
}

static void push(struct scan_path *path, int number) {
    struct scan_value value = get(path, number);
    move_sp(path, -WORD_SIZE);
    scan_store(path, get(path, RSP), value);
}

static struct scan_value address_of(const struct instruction *instruction,
                                    const struct scan_path *path) {
    return scan_add(get(path, instruction->base), instruction->displacement);
}

/* What the instruction writes, if it only moves a word or adds a constant to one. */
static struct scan_value result_of(const struct instruction *instruction,
                                   const struct scan_path *path) {
    switch (instruction->rex & REX_WIDE ? instruction->opcode : 0) {
    case OP_MOVE_TO_RM:
        return get(path, instruction->reg);
    case OP_MOVE_TO_REG:
        return instruction->rm == NONE ? scan_load(path, address_of(instruction, path))
                                       : get(path, instruction->rm);
    case OP_ADDRESS:
        return address_of(instruction, path);
    case OP_ARITHMETIC_FULL:
    case OP_ARITHMETIC_SHORT:
        if (instruction->reg == EXTENSION_ADD)
            return scan_add(get(path, instruction->rm), instruction->immediate);
        if (instruction->reg == EXTENSION_SUBTRACT)
            return scan_add(get(path, instruction->rm), -instruction->immediate);
        return (struct scan_value){0};
    default:
        return (struct scan_value){0};
    }
}

static void apply_data(const struct instruction *instruction, struct scan_path *path) {
    unsigned written = x86_64_written_registers(instruction);
    bool is_store = instruction->opcode == OP_MOVE_TO_RM && instruction->rm == NONE;
    if (written == 0 && !is_store)
        return;
    struct scan_value result = result_of(instruction, path);
    if (is_store)
        scan_store(path, address_of(instruction, path), result);
    for (; written != 0; written &= written - 1)
        set(path, __builtin_ctz(written), result);
}

/* A PLT's header ends `push GOT+8(%rip); jmp *GOT+16(%rip)`, and the resolver drops two words. */
static bool enters_resolver(struct memory *code, uintptr_t jump) {
    enum { PUSH_SIZE = 6, PUSH_FROM_RIP = 0x35ff };
    uintptr_t before = 0;
    return memory_read(code, jump - PUSH_SIZE, &before) && (uint16_t)before == PUSH_FROM_RIP;
}

static enum scan_effect apply_indirect(const struct instruction *instruction, struct memory *code,
                                       uintptr_t start, struct scan_path *path, uintptr_t *target) {
    switch (instruction->reg) {
    case EXTENSION_CALL:
        *target = instruction->base == RIP ? SCAN_IMPORTED_CALLEE : SCAN_COMPUTED_CALLEE;
        return SCAN_CALL;
    case EXTENSION_PUSH:
        push(path, NONE);
        return SCAN_NEXT;
    case EXTENSION_JUMP:
        /* Through the GOT it is a tail call. Through a register it may be a switch. */
        path->destination = get(path, instruction->rm);
        if (instruction->base != RIP)
            return SCAN_COMPUTED_JUMP;
        if (enters_resolver(code, start))
            move_sp(path, 2 * WORD_SIZE);
        path->registers[ARCH_RETURN] = pop(path);
        return SCAN_TAIL_CALL;
    default:
        apply_data(instruction, path);
        return instruction->reg < EXTENSION_CALL ? SCAN_NEXT : SCAN_LOST;
    }
}

static enum scan_effect apply(const struct instruction *instruction, struct scan_path *path) {
    int in_opcode = (int)(instruction->opcode & 7) | (instruction->rex & REX_BASE ? 8 : 0);
    switch (instruction->opcode) {
    case OP_BRANCH_SHORT ... OP_BRANCH_SHORT + 15:
    case OP_LOOP ... OP_LOOP + 3:
    case OP_BRANCH ... OP_BRANCH + 15:
        return SCAN_BRANCH;
    case OP_JUMP:
    case OP_JUMP_SHORT:
        return SCAN_JUMP;
    case OP_CALL:
        return SCAN_CALL;
    case OP_RETURN:
        path->registers[ARCH_RETURN] = pop(path);
        return SCAN_RETURN;
    case OP_PUSH ... OP_PUSH + 7:
        push(path, in_opcode);
        break;
    case OP_POP_FLAGS:
    case OP_POP_TO_RM:
        set(path, instruction->rm, pop(path));
        break;
    case OP_PUSH_FLAGS:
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
        set(path, RSP, get(path, RBP));
        set(path, RBP, pop(path));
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
    return instruction.opcode == OP_INDIRECT
               ? apply_indirect(&instruction, code, start, path, target)
               : apply(&instruction, path);
}
#endif
