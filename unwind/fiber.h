/* Recognises the first frame of a fiber, which no call has led to. Its library leaves a null return
 * address there, or that of a function which ends the fiber. Signal-safe.
 *
 * A fiber's stack is complete if its first function returns to the exit code of makecontext or
 * Boost.Context, as in PHP; if the return address is null, as in Ruby; or if it is a function's
 * first byte. A wrong table can lead to the last two as well, so they count only off the
 * thread's own stack, and with no other return address just above. */
#ifndef XAGENT_UNWIND_FIBER_H
#define XAGENT_UNWIND_FIBER_H

#include "unwind/arch.h"

/* A step has just read such a return address. A wrong table could lead to one too, so this says
 * whether the place is like the top of a fiber's stack. `modules` are those that it has met. */
bool fiber_starts_here(struct memory *memory, const struct registers *registers,
                       const struct unwind_module *modules, size_t module_count);

#endif
