/* How to step from one code address to its caller, in 48 bits. Signal-safe. */
#ifndef XAGENT_UNWIND_RULE_H
#define XAGENT_UNWIND_RULE_H

#include "unwind/arch.h"

enum rule_kind {
    RULE_SP,         /* the frame's base (the caller's sp) is at a fixed distance from sp */
    RULE_FP,         /* or from the frame pointer */
    RULE_SCANNED_SP, /* the same two, derived from machine code, so to be checked */
    RULE_SCANNED_FP,
    RULE_NO_TABLE,
    RULE_ROW,       /* the table says more than a rule can hold */
    RULE_SIGNAL,    /* the kernel's signal frame */
    RULE_OUTERMOST, /* a thread starts here */
    RULE_COROUTINE, /* outermost too, and the return address is a function's first byte */
    RULE_RUNTIME,   /* a language runtime finds the caller */
    RULE_RESCAN,    /* the machine code says more than a rule can hold */
    RULE_PLANTED,   /* a function's first byte, which no call precedes: a fiber may return to it */
};

/* Whether a step that no table vouched for may end at this address. Found out on first need. */
enum rule_arrival {
    ARRIVAL_UNTESTED,
    ARRIVAL_PLAUSIBLE,
    ARRIVAL_IMPLAUSIBLE,
    ARRIVAL_BY_SCAN_ONLY, /* not by the frame pointer */
};

/* In bytes. A slot is a distance below the frame's base, or 0 if the register was not saved. */
struct rule_parts {
    enum rule_kind kind;
    int64_t base_offset;
    int64_t fp_slot;
    int64_t return_slot;
};

/* The low 16 bits are the cache's. Distances are stored in words. */
typedef uint64_t unwind_rule;
enum {
    RULE_KIND_SHIFT = 16,
    RULE_KIND_MAX = 15,
    RULE_FP_SLOT_SHIFT = 20,
    RULE_RETURN_SLOT_SHIFT = 31,
    RULE_SLOT_MAX = (1 << 11) - 1,
    RULE_ARRIVAL_SHIFT = 42,
    RULE_ARRIVAL_MAX = 3,
    RULE_BASE_SHIFT = 44,
    RULE_BASE_MAX = (1 << 20) - 1,
};

static inline unwind_rule rule_of_kind(enum rule_kind kind) {
    return (unwind_rule)kind << RULE_KIND_SHIFT;
}

static inline enum rule_kind rule_kind(unwind_rule rule) {
    return (enum rule_kind)(rule >> RULE_KIND_SHIFT & RULE_KIND_MAX);
}

/* For the first four kinds. */
static inline bool rule_counts_from_fp(unwind_rule rule) {
    return (rule & (unwind_rule)RULE_FP << RULE_KIND_SHIFT) != 0;
}

static inline enum rule_arrival rule_arrival(unwind_rule rule) {
    return (enum rule_arrival)(rule >> RULE_ARRIVAL_SHIFT & RULE_ARRIVAL_MAX);
}

static inline uintptr_t rule_base_offset(unwind_rule rule) {
    return (rule >> RULE_BASE_SHIFT) * sizeof(uintptr_t);
}

static inline uintptr_t rule_fp_slot(unwind_rule rule) {
    return (rule >> RULE_FP_SLOT_SHIFT & RULE_SLOT_MAX) * sizeof(uintptr_t);
}

static inline uintptr_t rule_return_slot(unwind_rule rule) {
    return (rule >> RULE_RETURN_SLOT_SHIFT & RULE_SLOT_MAX) * sizeof(uintptr_t);
}

/* From a table, with the return address on the stack. */
static inline bool rule_is_plain(unwind_rule rule) {
    return (rule & (unwind_rule)(RULE_KIND_MAX - RULE_FP) << RULE_KIND_SHIFT) == 0 &&
           (!ARCH_HAS_LINK_REGISTER || rule_return_slot(rule) != 0);
}

#endif
