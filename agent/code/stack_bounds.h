/* Where the calling thread's stack lies. pthread_getattr_np would allocate, and for the main thread
 * read /proc. Not signal-safe. */
#ifndef XAGENT_AGENT_CODE_STACK_BOUNDS_H
#define XAGENT_AGENT_CODE_STACK_BOUNDS_H

#include "unwind/unwind.h"

/* `size` is what the thread was created with, or 0 for the main thread. The range may be too small
 * or empty, which only makes walks slower; it is never too large. */
struct unwind_range stack_bounds_of_caller(size_t size);

#endif
