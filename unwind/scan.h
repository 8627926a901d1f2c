/* Finds the caller of code that has no table (assembly, _init, crtstuff, most PLTs, musl) by
 * following its instructions to a return, and noting what they do to the stack. Signal-safe. */
#ifndef XAGENT_UNWIND_SCAN_H
#define XAGENT_UNWIND_SCAN_H

#include "unwind/rule.h"
#include "unwind/scan_path.h"

/* In instructions. A short scan accepts only the frames that compilers make. */
enum { SHORT_SCAN = 64, LONG_SCAN = 4096 };

struct scan_request {
    uintptr_t pc;
    bool exact;
    size_t limit;
    const struct registers *registers; /* they decide computed jumps; may be NULL */
};

enum scan_outcome {
    SCAN_FAILED,
    SCAN_RETURNED,
    SCAN_NEEDS_REGISTER, /* the way leads through a jump to an address that is in one */
};

/* On SCAN_RETURNED, `end` has the caller's registers. */
enum scan_outcome scan_code(const struct unwind_space *space, const struct scan_request *request,
                            struct scan_path *end);

/* False if the end of a scan says more than a rule can hold. */
bool scan_to_rule(const struct scan_path *end, struct rule_parts *parts);

/* Whether the code at pc hands a result straight on to this function. */
bool scan_calls_next(const struct unwind_space *space, uintptr_t pc, uintptr_t function);

/* Whether the code at pc makes a call at once, with no frame and no way to go on after it. */
bool scan_is_dead_end(const struct unwind_space *space, uintptr_t pc);

#endif
