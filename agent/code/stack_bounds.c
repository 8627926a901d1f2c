#include "agent/code/stack_bounds.h"

#include <limits.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/base/sys.h"

/* The kernel leaves 128 MiB free below the top of the main stack, whatever its limit. */
#define LARGEST_MAIN_STACK (UINT64_C(112) << 20)

enum { CONTROL_BLOCK_MARGIN = 64 << 10 };

/* The limit counts from the program's path, which is the topmost thing on the stack. */
static struct unwind_range main_stack(void) {
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uintptr_t top = getauxval(AT_RANDOM); /* above every frame, below the arguments */
    uintptr_t end = MAX(top, getauxval(AT_EXECFN)) + PATH_MAX;
    return (struct unwind_range){end - MIN(limit.rlim_cur, LARGEST_MAIN_STACK), top};
}

/* A thread's control block lies above its frames, in the same mapping, and takes a part of the
 * size. Where thread-local variables lie above it too, that part is unknown. */
static struct unwind_range thread_stack(size_t size) {
    static __thread char variable;
    uintptr_t top = (uintptr_t)pthread_self();
    size_t margin =
        (uintptr_t)&variable < top ? MIN(size / 4, (size_t)CONTROL_BLOCK_MARGIN) : size / 4;
    return (struct unwind_range){top - (size - margin), top};
}

struct unwind_range stack_bounds_of_caller(size_t size) {
    struct unwind_range range = size == 0 ? main_stack() : thread_stack(size);
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here >= range.start && here < range.end ? range : (struct unwind_range){0};
}
