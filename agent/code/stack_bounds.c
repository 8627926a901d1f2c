#include "agent/code/stack_bounds.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/base/sys.h"

/* The kernel leaves at least this much free below the top of the main stack. */
#define MAIN_STACK_GAP (UINT64_C(128) << 20)

static struct unwind_range main_stack(void) {
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uintptr_t top = getauxval(AT_RANDOM); /* above every frame, below the arguments */
    return (struct unwind_range){top - MIN(limit.rlim_cur, MAIN_STACK_GAP) / 8 * 7, top};
}

/* A thread's control block lies above its frames, in the same mapping. What else is up there takes
 * an unknown part of the size, hence the margin. */
static struct unwind_range thread_stack(size_t size) {
    uintptr_t top = (uintptr_t)pthread_self();
    return (struct unwind_range){top - size / 4 * 3, top};
}

struct unwind_range stack_bounds_of_caller(size_t size) {
    struct unwind_range range = size == 0 ? main_stack() : thread_stack(size);
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here >= range.start && here < range.end ? range : (struct unwind_range){0};
}
