#include "agent/host/signal_stack.h"

#include <errno.h>

#include "agent/base/agent_stack.h"
#include "agent/host/host_mask.h"
#include "agent/runtimes/runtime.h"

#define DISARMS_ITSELF (1U << 31) /* SS_AUTODISARM */

enum { FRAME_ALIGNMENT = 64 };

static stack_t agents_stack(void) {
    return (stack_t){.ss_sp = agent_stack.bottom, .ss_size = AGENT_STACK_SIZE};
}

/* A disabled stack has no size. */
static bool holds(stack_t stack, uintptr_t address) {
    return address - (uintptr_t)stack.ss_sp < stack.ss_size;
}

/* Takes note of the real signal stack as the host's, and puts the agent's in its place. One that
 * disarms itself stays, as only the kernel can arm it again. */
void signal_stack_attach(struct host_thread *thread) {
    stack_t *hosts = &thread->signal_stack;
    stack_t agents = agents_stack();
    *hosts = (stack_t){.ss_flags = SS_DISABLE};
    SYS(SYS_sigaltstack, NULL, hosts);
    if (((unsigned)hosts->ss_flags & DISARMS_ITSELF) == 0)
        SYS(SYS_sigaltstack, &agents, NULL);
}

stack_t signal_stack_for_handlers(const struct host_thread *thread) {
    return thread->signal_stack.ss_size > 0 ? thread->signal_stack : agents_stack();
}

void signal_stack_detach(struct host_thread *thread) {
    stack_t real = {0};
    if (SYS(SYS_sigaltstack, NULL, &real) == 0 && real.ss_sp == agent_stack.bottom)
        SYS(SYS_sigaltstack, &thread->signal_stack, NULL);
}

bool signal_stack_is_in_use(const struct host_thread *thread) {
    return holds(thread->signal_stack, (uintptr_t)__builtin_frame_address(0)) &&
           ((unsigned)thread->signal_stack.ss_flags & DISARMS_ITSELF) == 0;
}

long signal_stack_change(struct host_thread *thread, const stack_t *stack, stack_t *old) {
    stack_t hosts = thread->signal_stack;
    bool is_in_use = signal_stack_is_in_use(thread);
    if (stack != NULL && is_in_use)
        return -EPERM;
    stack_t before = {0};
    long error = SYS(SYS_sigaltstack, stack, &before);
    if (error == 0 && stack != NULL)
        signal_stack_attach(thread);
    hosts.ss_flags |= is_in_use ? SS_ONSTACK : 0;
    if (error == 0 && old != NULL)
        *old = before.ss_sp == agent_stack.bottom ? hosts : before;
    return error;
}

/* Returns how far it went. */
static intptr_t move_frame(ucontext_t *context, uintptr_t frame, bool is_on_stack) {
    const struct host_thread *thread = host_thread_self;
    uintptr_t interrupted = arch_stack_pointer(context);
    if (thread == NULL || !holds(agents_stack(), frame) || holds(agents_stack(), interrupted))
        return 0;
    stack_t hosts = thread->signal_stack;
    /* Such a runtime has found the real signal stack by a raw call, and has made it its own. */
    if (is_on_stack && hosts.ss_size == 0 && runtime_active()->manages_signals)
        return 0;
    bool enters_hosts = is_on_stack && hosts.ss_size > 0 && !holds(hosts, interrupted);
    uintptr_t new_top =
        enters_hosts ? (uintptr_t)hosts.ss_sp + hosts.ss_size : interrupted - ARCH_RED_ZONE;
    uintptr_t top = (uintptr_t)agent_stack.bottom + AGENT_STACK_SIZE;
    intptr_t shift = (intptr_t)(new_top - top) & -FRAME_ALIGNMENT;
    if (enters_hosts && !holds(hosts, frame + (uintptr_t)shift))
        return 0;
    memcpy((char *)frame + shift, (const void *)frame, top - frame);
    arch_mend_moved_context((ucontext_t *)((char *)context + shift), shift);
    return shift;
}

static __thread struct {
    void *handler;
    signal_mask mask;
} entering;

void signal_stack_arrival(int number);
ARCH_SIGNAL_ENTRY(signal_stack_arrival, signal_stack_arrive);
__attribute__((used)) arch_signal_function signal_stack_arrive;

struct arch_jump signal_stack_arrive(int number, siginfo_t *info, ucontext_t *context,
                                     uintptr_t frame) {
    (void)number, (void)info, (void)context, (void)frame;
    void *handler = *(void *volatile *)&entering.handler; /* before the next signal is let in */
    sys_change_mask(SIG_SETMASK, entering.mask);
    return (struct arch_jump){handler, 0};
}

struct arch_jump signal_stack_enter_handler(const struct kernel_action *action, int number,
                                            ucontext_t *context, uintptr_t frame) {
    entering.handler = action->handler;
    entering.mask = host_mask_from_set(&context->uc_sigmask) | action->mask |
                    ((action->flags & SA_NODEFER) != 0 ? 0 : SIGNAL_BIT(number));
    return (struct arch_jump){signal_stack_arrival,
                              move_frame(context, frame, (action->flags & SA_ONSTACK) != 0)};
}
