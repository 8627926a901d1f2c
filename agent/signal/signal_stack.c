#include "agent/signal/signal_stack.h"

#include <sys/auxv.h>

#include "agent/signal/host_action.h"
#include "agent/thread.h"

enum {
    AUXV_MINSIGSTKSZ = 51,
    USUAL_FRAME_SIZE = 4096,
    ROOMY_STACK_SIZE = 64 << 10,
    HANDLER_ENTRY_SIZE = 1024, /* what the handler uses before it has moved to the agent's stack */
};

static size_t smallest_usable_size;

void signal_stack_init(void) {
    size_t frame_size = getauxval(AUXV_MINSIGSTKSZ);
    smallest_usable_size = (frame_size > 0 ? frame_size : USUAL_FRAME_SIZE) + HANDLER_ENTRY_SIZE;
}

static bool is_enabled(const stack_t *stack) {
    return (stack->ss_flags & SS_DISABLE) == 0;
}

static bool is_usable(const stack_t *stack) {
    return is_enabled(stack) && stack->ss_size >= smallest_usable_size;
}

/* Makes the real signal stack follow the host's. */
static void settle_on_a_stack(struct thread *thread) {
    stack_t real = thread->host_signal_stack;
    if (!is_usable(&real)) {
        real = (stack_t){.ss_sp = thread_stack_bottom(thread), .ss_size = THREAD_STACK_SIZE};
        SYS(SYS_sigaltstack, &real, NULL);
    } else if (real.ss_size < ROOMY_STACK_SIZE) {
        host_action_expect_small_stacks();
    }
    thread->space.stacks[1] =
        (struct unwind_range){(uintptr_t)real.ss_sp, (uintptr_t)real.ss_sp + real.ss_size};
}

void signal_stack_attach(struct thread *thread) {
    thread->host_signal_stack = (stack_t){.ss_flags = SS_DISABLE};
    SYS(SYS_sigaltstack, NULL, &thread->host_signal_stack);
    settle_on_a_stack(thread);
}

void signal_stack_detach(struct thread *thread) {
    stack_t real = {0};
    if (SYS(SYS_sigaltstack, NULL, &real) == 0 && real.ss_sp == thread_stack_bottom(thread))
        SYS(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

long signal_stack_change(struct thread *thread, const stack_t *stack, stack_t *old) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    stack_t before = {0};
    long error = SYS(SYS_sigaltstack, stack, &before);
    if (before.ss_sp == thread_stack_bottom(thread))
        before = thread->host_signal_stack;
    if (error == 0 && stack != NULL) {
        SYS(SYS_sigaltstack, NULL, &thread->host_signal_stack);
        settle_on_a_stack(thread);
    }
    sys_change_mask(SIG_SETMASK, mask);
    if (error == 0 && old != NULL)
        *old = before;
    return error;
}

bool signal_stack_is_tight(const struct thread *thread) {
    const stack_t *stack = &thread->host_signal_stack;
    return is_usable(stack) && stack->ss_size < ROOMY_STACK_SIZE &&
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack->ss_sp < stack->ss_size;
}
