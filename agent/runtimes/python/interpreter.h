/* What the parts of the CPython reader share. Signal-safe.
 *
 * Nothing in the interpreter is called, and the kernel copies all that is read of it, so no read
 * can fault. A walk needs two system calls as a rule: one for the thread's chain of frames
 * (chain.c), and one to check that their code objects are still what they were (code.c).
 *
 * A Python frame is placed among the native ones by its address on the stack. A new version of
 * CPython needs a column in layout.c. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_INTERPRETER_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_INTERPRETER_H

#include <string.h>

#include "agent/base/sys.h"
#include "agent/runtimes/python/layout.h"
#include "agent/runtimes/runtime.h"

enum { PYTHON_MAX_DEPTH = 1536 };

struct python {
    struct python_layout layout;
    uintptr_t runtime;   /* _PyRuntime */
    uintptr_t code_type; /* PyCode_Type */
    uint32_t module;
    uintptr_t bias;
    struct unwind_range image;
    struct unwind_range evaluator; /* the ELF addresses of its main part */
};

struct python_frame {
    union {
        uintptr_t code;      /* until it is named */
        unwind_frame script; /* afterwards; 0 for a frame that is not shown */
    };
    uint32_t instruction; /* the low half of its address, or before 3.11 its offset */
    uint16_t copy_index;
    uint16_t evaluator; /* the index of the native frame that runs it */
};

struct python_chain {
    size_t depth;
    bool is_cut;
    uintptr_t outermost;                          /* the address of the last frame */
    uint32_t mark;                                /* FORMAT_SCRIPT_MARK_*, or 0 */
    struct python_frame frames[PYTHON_MAX_DEPTH]; /* innermost first */
};

static inline uintptr_t python_word(const uint8_t *record, size_t offset) {
    uintptr_t word;
    memcpy(&word, record + offset, sizeof word);
    return word;
}

static inline uint32_t python_int(const uint8_t *record, size_t offset) {
    uint32_t number;
    memcpy(&number, record + offset, sizeof number);
    return number;
}

/* 0 if it cannot be read. */
static inline uintptr_t python_word_at(uintptr_t address) {
    uintptr_t word;
    return sys_copy_memory(address, &word, sizeof word) ? word : 0;
}

static inline bool python_range_holds(struct unwind_range range, uintptr_t address) {
    return address >= range.start && address < range.end;
}

#endif
