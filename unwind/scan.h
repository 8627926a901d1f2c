/* Finds the caller of code that has no table (assembly, _init, crtstuff, most PLTs, musl) by
 * following its instructions to a return, and noting what they do to the stack. Signal-safe.
 *
 * If the scan fails, the walk tries the frame pointer. Either result is accepted only if the
 * stack grows the right way and, in a file's code, a call instruction precedes the return
 * address.
 *
 * On x86-64 the scan also covers the habits of codecs and ciphers. A routine may call a helper
 * without a frame, if the helper is seen to return. It may realign its stack and keep the old
 * pointer in a register or a slot, or jump to an address in a register. No rule can hold these
 * last two, so such a frame is scanned in each sample. Nothing about generated code without a
 * table is cached, so its scan is short, and is dropped once the code shows a frame pointer.
 *
 * Assembly is cut in the few instructions before it jumps through a table of addresses, and more
 * than LONG_SCAN instructions before a return. On aarch64 it is also cut where it realigns its
 * stack without a frame pointer. Code that cannot be scanned, and leaves the frame pointer as
 * its caller set it, can hide that caller; the stack is marked if the caller was called
 * directly. tests/e2e/test_binaries_stacks.py checks the scan against the calls that it watches
 * while single-stepping assembly. */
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
