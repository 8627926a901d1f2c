/* Derives a rule for code that has no table (_init, crtstuff, most PLTs, musl) by following its
 * instructions to a return, and noting what they do to the stack. Signal-safe. */
#ifndef XAGENT_UNWIND_SCAN_H
#define XAGENT_UNWIND_SCAN_H

#include "unwind/memory.h"
#include "unwind/rule.h"

/* A register's value at the address where the scan began. */
enum scan_origin { SCAN_UNKNOWN, SCAN_SP, SCAN_FP, SCAN_LINK };

/* origin + offset, or the word that lay at that address. */
struct scan_value {
    enum scan_origin origin;
    bool is_loaded;
    int64_t offset;
};

struct scan_store {
    struct scan_value address;
    struct scan_value value;
};

struct scan_path {
    uintptr_t pc;
    struct scan_value sp;
    struct scan_value fp;
    struct scan_value link;       /* the return address; on x86-64, once a return has popped it */
    struct scan_value sp_at_call; /* the highest */
    struct scan_store stores[2];  /* the latest, of the frame pointer and the link register */
};

enum scan_effect {
    SCAN_NEXT,
    SCAN_CALL,   /* of `target`, if it is direct */
    SCAN_JUMP,   /* to `target` */
    SCAN_BRANCH, /* to `target`, or on */
    SCAN_RETURN, /* or a tail call */
    SCAN_LOST,
};

static inline struct scan_value scan_add(struct scan_value value, int64_t offset) {
    if (value.is_loaded || value.origin == SCAN_UNKNOWN)
        return (struct scan_value){0};
    return (struct scan_value){value.origin, false, value.offset + offset};
}

void scan_store(struct scan_path *path, struct scan_value address, struct scan_value value);
struct scan_value scan_load(const struct scan_path *path, struct scan_value address);

/* Applies the instruction at path->pc and moves past it. Each architecture defines it. */
enum scan_effect arch_simulate(struct memory *code, struct scan_path *path, uintptr_t *target);

/* Follows at most `limit` instructions. */
bool scan_code(const struct unwind_space *space, uintptr_t pc, bool exact, size_t limit,
               struct rule_parts *parts);

/* Whether the code at pc hands a result straight on to this function. */
bool scan_calls_next(const struct unwind_space *space, uintptr_t pc, uintptr_t function);

#endif
