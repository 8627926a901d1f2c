/* One way through machine code, and what its instructions have done to registers and to the stack,
 * in terms of the values at its start. Signal-safe. */
#ifndef XAGENT_UNWIND_SCAN_PATH_H
#define XAGENT_UNWIND_SCAN_PATH_H

#include "unwind/arch.h"
#include "unwind/memory.h"

/* What a value derives from, at the address where the scan began. */
enum scan_origin {
    SCAN_UNKNOWN,
    SCAN_PC,
    SCAN_REGISTER, /* plus its DWARF number */
    SCAN_SP = SCAN_REGISTER + ARCH_SP,
    SCAN_FP = SCAN_REGISTER + ARCH_FP,
    SCAN_LINK = SCAN_REGISTER + ARCH_RETURN,
    /* From here on, each number stands for a stack pointer that was moved by an unknown amount. */
    SCAN_MOVED_SP = SCAN_REGISTER + ARCH_REGISTERS,
};

enum { SCAN_MOST_LOADS = 2, SCAN_MOST_STORES = 48 };

/* origin + offsets[0], and then for each load, the word at that address plus the next offset. */
struct scan_value {
    uint8_t origin;
    uint8_t loads;
    int32_t offsets[SCAN_MOST_LOADS + 1];
};

struct scan_store {
    struct scan_value address;
    struct scan_value value;
};

struct scan_path {
    uintptr_t start;
    uintptr_t pc;
    /* ARCH_RETURN is the return address; on x86-64, once a return has popped it. */
    struct scan_value registers[ARCH_REGISTERS];
    struct scan_value destination; /* of a SCAN_COMPUTED_JUMP */
    /* Paths share one log, as each is finished before one that forked earlier goes on. */
    struct scan_store *stores;
    uint8_t store_count;
    uint8_t call_count;
    uint8_t moves; /* of the stack pointer, by unknown amounts */
};

enum scan_effect {
    SCAN_NEXT,
    SCAN_CALL,   /* of `target` */
    SCAN_JUMP,   /* to `target` */
    SCAN_BRANCH, /* to `target`, or on */
    SCAN_COMPUTED_JUMP,
    SCAN_RETURN,
    SCAN_TAIL_CALL, /* of an imported function */
    SCAN_LOST,
};

/* The targets of calls that are not direct. */
enum { SCAN_COMPUTED_CALLEE, SCAN_IMPORTED_CALLEE };

static inline bool scan_is_register(struct scan_value value) {
    return value.origin >= SCAN_REGISTER && value.origin < SCAN_MOVED_SP;
}

static inline struct scan_value scan_add(struct scan_value value, int64_t offset) {
    int32_t *last = &value.offsets[value.loads];
    if (value.origin == SCAN_UNKNOWN || __builtin_add_overflow(*last, offset, last))
        return (struct scan_value){0};
    return value;
}

bool scan_is_same(struct scan_value one, struct scan_value other);

/* `stores` has room for SCAN_MOST_STORES. It may be NULL, and then none is remembered. */
void scan_path_begin(struct scan_path *path, uintptr_t pc, struct scan_store *stores);

void scan_store(struct scan_path *path, struct scan_value address, struct scan_value value);
struct scan_value scan_load(const struct scan_path *path, struct scan_value address);

/* The word that lay at the address when the scan began. */
struct scan_value scan_word_at(struct scan_value address);

/* Applies the instruction at path->pc and moves past it. Each architecture defines it. */
enum scan_effect arch_simulate(struct memory *code, struct scan_path *path, uintptr_t *target);

#endif
