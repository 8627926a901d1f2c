#include "agent/base/spare_tls.h"

#include <errno.h>

#include "agent/base/agent_stack.h"
#include "agent/base/sys.h"

/* More than the agent's variables take, or libc's control block. */
enum { MARGIN = 8192 };

static struct {
    size_t below; /* the thread pointer */
    size_t above;
} extent;

#ifdef __x86_64__
enum { SET_FS = 0x1002, GET_FS = 0x1003, SELF_WORD = 2 };

WITHOUT_TLS static bool get_pointer(uintptr_t *pointer) {
    return SYS(SYS_arch_prctl, GET_FS, pointer) == 0;
}

/* Not through SYS: what was changed must be put back. */
WITHOUT_TLS static bool set_pointer(uintptr_t pointer) {
    return arch_system_call(SYS_arch_prctl, SET_FS, (long)pointer, 0, 0, 0, 0) == 0;
}

/* Code reads the thread pointer, and pthread_self its result, from the control block. */
static void fill_control_block(uintptr_t *block) {
    block[0] = block[SELF_WORD] = (uintptr_t)block;
}

static uintptr_t libc_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}
#else
static uintptr_t libc_pointer(void) {
    uintptr_t pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

static bool get_pointer(uintptr_t *pointer) {
    *pointer = libc_pointer();
    return true;
}

static bool set_pointer(uintptr_t pointer) {
    __asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
    return true;
}

static void fill_control_block(const uintptr_t *block) {
    (void)block;
}
#endif

void spare_tls_init(void) {
    uintptr_t pointer = libc_pointer();
    uintptr_t ours = (uintptr_t)&agent_stack;
    uintptr_t libcs = (uintptr_t)&errno;
    extent.below = ((pointer - MIN(pointer, MIN(ours, libcs))) / MARGIN + 2) * MARGIN;
    extent.above = MAX(pointer, MAX(ours, libcs)) - pointer + MARGIN;
}

uintptr_t spare_tls_make(void) {
    char *memory = sys_map(extent.below + extent.above);
    if (memory == NULL)
        return 0;
    fill_control_block((uintptr_t *)(memory + extent.below));
    return (uintptr_t)memory + extent.below;
}

WITHOUT_TLS bool spare_tls_call(uintptr_t pointer, void (*function)(void *), void *argument) {
    uintptr_t own = 0;
    if (!get_pointer(&own) || !set_pointer(pointer))
        return false;
    function(argument);
    set_pointer(own);
    return true;
}
