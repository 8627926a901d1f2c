/* sigsetjmp and siglongjmp, in which libc deals with the kernel behind the other wrappers' backs:
 * it saves and restores the real mask, and asks for the real signal stack. */
#include <setjmp.h>

#include "agent/host/signal_stack.h"
#include "agent/wrappers/wrapper.h"

#define SAVED_MARK UINT64_C(0x786167656e746a62)

/* Kept at the end of the buffer's sigset_t, which has 128 bytes. libc uses at most the first 32. */
struct saved_mask {
    uint64_t mark;
    struct host_mask mask;
};

#ifdef __GLIBC__
#define SET_IN(buffer) ((buffer)->__saved_mask)
#else
#define SET_IN(buffer) ((buffer)->__ss)
#endif

static void *saved_mask_in(sigjmp_buf buffer) {
    return (char *)&SET_IN(buffer) + sizeof SET_IN(buffer) - sizeof(struct saved_mask);
}

/* Not inlined: a local whose address is taken could cost the caller its tail call. */
__attribute__((noinline)) static void save_mask(sigjmp_buf buffer, bool is_wanted) {
    struct saved_mask saved = {0};
    if (is_wanted && host_thread_self != NULL)
        saved = (struct saved_mask){SAVED_MARK, host_thread_self->mask};
    memcpy(saved_mask_in(buffer), &saved, sizeof saved);
}

static void prepare_jump(sigjmp_buf buffer) {
    blocking_call_abandon();
#ifdef __GLIBC__
    if (!buffer->__mask_was_saved)
        return;
#endif
    struct saved_mask saved;
    memcpy(&saved, saved_mask_in(buffer), sizeof saved);
    if (saved.mark == SAVED_MARK && host_thread_self != NULL && agent_is_installed())
        host_mask_restore(host_thread_self, &saved.mask,
                          host_mask_from_set((const sigset_t *)&SET_IN(buffer)));
}

#define WRAP_JUMP(name)                              \
    EXPORT void name(sigjmp_buf buffer, int value) { \
        prepare_jump(buffer);                        \
        NEXT(name)(buffer, value);                   \
        __builtin_unreachable();                     \
    }

WRAP_JUMP(siglongjmp)

/* Those that fill a buffer must end in a tail call, as it has to describe the host's frame. */

#ifdef __GLIBC__
WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)

/* Without the mask, the buffer may be pthread_cleanup_push's, which has no room for one. */
EXPORT int __sigsetjmp(sigjmp_buf buffer, int saves_mask) {
    if (saves_mask)
        save_mask(buffer, true);
    return NEXT(__sigsetjmp)(buffer, saves_mask);
}

/* Unlike the macro of its name, this saves the mask. */
#undef setjmp
EXPORT int setjmp(jmp_buf buffer) {
    save_mask(buffer, true);
    return NEXT(setjmp)(buffer);
}

/* What _FORTIFY_SOURCE calls. libc's allows a jump to a lower address only from the real signal
 * stack, and that is the agent's. */
void __longjmp_chk(sigjmp_buf buffer, int value);
EXPORT void __longjmp_chk(sigjmp_buf buffer, int value) {
    prepare_jump(buffer);
    if (host_thread_self != NULL && signal_stack_is_in_use(host_thread_self))
        NEXT(siglongjmp)(buffer, value);
    NEXT(__longjmp_chk)(buffer, value);
}
#else
EXPORT int sigsetjmp(sigjmp_buf buffer, int saves_mask) {
    save_mask(buffer, saves_mask);
    return NEXT(sigsetjmp)(buffer, saves_mask);
}
#endif
