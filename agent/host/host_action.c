#include "agent/host/host_action.h"

#include "agent/base/lock.h"
#include "agent/base/next.h"
#include "agent/host/held_signal.h"
#include "agent/runtimes/runtime.h"

enum { KERNEL_SA_RESTORER = 0x04000000 };

static struct {
    struct lock lock;
    struct kernel_action hosts;
    struct kernel_action ours;
    atomic_bool has_handler;
    bool own_signals_interrupt;
} actions;

static long set_real(const struct kernel_action *action, struct kernel_action *old) {
    return SYS(SYS_rt_sigaction, AGENT_SIGNAL, action, old, sizeof(signal_mask));
}

static void set_hosts(const struct kernel_action *action) {
    bool has_handler = action->handler != (void *)SIG_DFL && action->handler != (void *)SIG_IGN;
    actions.hosts = *action;
    actions.has_handler = has_handler;
    runtime_note_handler(has_handler ? action->handler : NULL);
    /* Where the agent's own signals interrupt no call, the host's flag can be the real one. */
    bool restarts =
        !has_handler || (action->flags & SA_RESTART) != 0 || actions.own_signals_interrupt;
    actions.ours.flags =
        (actions.ours.flags & ~(unsigned long)SA_RESTART) | (restarts ? SA_RESTART : 0);
}

bool host_action_install(void (*handler)(int, siginfo_t *, void *), bool interrupts_calls) {
    actions.own_signals_interrupt = interrupts_calls;
    /* libc supplies the restorer. The handler is set past it, as a sanitizer would defer it. */
    struct kernel_action inherited;
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
    if (set_real(NULL, &inherited) != 0 || NEXT(sigaction)(AGENT_SIGNAL, &action, NULL) != 0 ||
        set_real(NULL, &actions.ours) != 0)
        return false;
    actions.ours.handler = handler;
    actions.ours.flags = (actions.ours.flags & KERNEL_SA_RESTORER) | SA_SIGINFO | SA_ONSTACK;
    actions.ours.mask = ~(signal_mask)0;
    set_hosts(&inherited);
    return set_real(&actions.ours, NULL) == 0;
}

void host_action_after_fork(void) {
    lock_release(&actions.lock);
}

void host_action_give_back(void) {
    struct kernel_action real = actions.hosts;
    real.flags |= actions.ours.flags & KERNEL_SA_RESTORER;
    real.restorer = actions.ours.restorer;
    set_real(&(struct kernel_action){.handler = (void *)SIG_IGN}, NULL); /* drops what is pending */
    set_real(&real, NULL);
    actions.has_handler = false;
}

bool host_action_is_still_ours(void) {
    struct kernel_action real = actions.ours;
    set_real(NULL, &real);
    return real.handler == actions.ours.handler;
}

void host_action_exchange(const struct kernel_action *action, struct kernel_action *old) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    bool is_locked = lock_wait(&actions.lock, &(struct deadline){0});
    struct kernel_action before = actions.hosts;
    if (action != NULL) {
        set_hosts(action);
        set_real(&actions.ours, NULL);
        if (!actions.has_handler)
            held_signal_discard_all();
    }
    if (is_locked)
        lock_release(&actions.lock);
    sys_change_mask(SIG_SETMASK, mask);
    if (old != NULL)
        *old = before;
}

bool host_action_has_handler(void) {
    return actions.has_handler;
}

void host_action_before_exec(void) {
    if (actions.hosts.handler == (void *)SIG_IGN && host_action_is_still_ours())
        set_real(&actions.hosts, NULL);
}

void host_action_after_exec(void) {
    if (actions.hosts.handler == (void *)SIG_IGN)
        set_real(&actions.ours, NULL);
}
