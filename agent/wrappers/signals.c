/* Actions, masks, signal stacks and sending: the host sees SIGURG as if it were its own alone. */
#include <unistd.h>

#include "agent/adoption.h"
#include "agent/host/held_signal.h"
#include "agent/host/host_signal.h"
#include "agent/host/other_actions.h"
#include "agent/thread_life.h"
#include "agent/wrappers/wrapper.h"

typedef void (*plain_handler)(int);

plain_handler bsd_signal(int number, plain_handler handler);
plain_handler sysv_signal(int number, plain_handler handler);
plain_handler __sysv_signal(int number, plain_handler handler);
plain_handler ssignal(int number, plain_handler handler);
int gsignal(int number);
int tgkill(pid_t pid, pid_t tid, int number);

/* The obsolete calls are wrapped because programs still make them. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static struct kernel_action as_kernel_action(const struct sigaction *action) {
    return (struct kernel_action){
        .handler = action->sa_handler,
        .flags = (unsigned)action->sa_flags,
        .mask = host_mask_from_set(&action->sa_mask),
    };
}

static bool is_host_calling(void) {
    return !agent_stack.is_in_use && agent_tracks_process();
}

static void exchange_agent_action(const struct sigaction *action, struct sigaction *old) {
    struct kernel_action wanted = {0};
    struct kernel_action before;
    if (action != NULL)
        wanted = as_kernel_action(action);
    host_action_exchange(action != NULL ? &wanted : NULL, &before);
    if (old == NULL)
        return;
    *old = (struct sigaction){.sa_handler = before.handler, .sa_flags = (int)before.flags};
    host_mask_to_set(before.mask, &old->sa_mask);
}

/* Libraries set actions before the agent starts, so this does not wait for that. */
static int exchange_other_action(int number, const struct sigaction *action,
                                 struct sigaction *old) {
    struct sigaction real = action != NULL ? *action : (struct sigaction){0};
    bool edits = action != NULL && (agent_pid() == 0 || is_host_calling());
    struct action_edit before = other_actions_edit(number, edits ? &real : NULL);
    int result = NEXT(sigaction)(number, action != NULL ? &real : NULL, old);
    if (result == 0 && old != NULL)
        other_actions_undo(before, old);
    return result;
}

static bool is_other_signal(int number) {
    return number >= 1 && number <= OTHER_ACTIONS_LAST_SIGNAL && number != AGENT_SIGNAL;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (is_other_signal(number))
        return exchange_other_action(number, action, old);
    if (number != AGENT_SIGNAL || !is_host_calling())
        return NEXT(sigaction)(number, action, old);
    exchange_agent_action(action, old);
    return 0;
}

static plain_handler set_handler(plain_handler (*next)(int, plain_handler), int number,
                                 plain_handler handler, int flags) {
    if (is_other_signal(number)) {
        struct action_edit before = other_actions_edit(number, NULL);
        struct sigaction old = {.sa_handler = next(number, handler)};
        other_actions_undo(before, &old);
        return old.sa_handler;
    }
    if (number != AGENT_SIGNAL || handler == SIG_ERR || !is_host_calling())
        return next(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    if ((flags & SA_NODEFER) == 0)
        host_mask_to_set(AGENT_SIGNAL_BIT, &action.sa_mask);
    exchange_agent_action(&action, &action);
    return action.sa_handler;
}

#define WRAP_SIGNAL(name, flags)                                       \
    EXPORT plain_handler name(int number, plain_handler handler) {     \
        return set_handler(NEXT(name), number, handler, (int)(flags)); \
    }

WRAP_SIGNAL(signal, SA_RESTART)
WRAP_SIGNAL(bsd_signal, SA_RESTART)
WRAP_SIGNAL(ssignal, SA_RESTART)
WRAP_SIGNAL(sysv_signal, SA_RESETHAND | SA_NODEFER)
WRAP_SIGNAL(__sysv_signal, SA_RESETHAND | SA_NODEFER)

/* Returns false, having done nothing, if the call is libc's to make. */
static bool change_mask(int how, const sigset_t *set, sigset_t *old) {
    struct host_thread *thread = host_thread_calling();
    if (thread == NULL || (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK))
        return false;
    signal_mask mask = set != NULL ? host_mask_from_set(set) & ~LIBC_SIGNALS : 0;
    mask = host_mask_change(thread, how, set != NULL ? &mask : NULL);
    if (old != NULL)
        host_mask_to_set(mask, old);
    return true;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(how, set, old) ? 0 : NEXT(sigprocmask)(how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(how, set, old) ? 0 : NEXT(pthread_sigmask)(how, set, old);
}

static signal_mask change_mask_by_word(int how, signal_mask mask) {
    sigset_t set = {0};
    host_mask_to_set(mask, &set);
    sigset_t old = {0};
    sigprocmask(how, &set, &old);
    return host_mask_from_set(&old);
}

#ifdef __GLIBC__
EXPORT int sigblock(int mask) {
    return (int)change_mask_by_word(SIG_BLOCK, (unsigned)mask);
}

EXPORT int sigsetmask(int mask) {
    return (int)change_mask_by_word(SIG_SETMASK, (unsigned)mask);
}
#endif

EXPORT int sighold(int number) {
    if (number != AGENT_SIGNAL)
        return NEXT(sighold)(number);
    change_mask_by_word(SIG_BLOCK, AGENT_SIGNAL_BIT);
    return 0;
}

EXPORT int sigrelse(int number) {
    if (number != AGENT_SIGNAL)
        return NEXT(sigrelse)(number);
    change_mask_by_word(SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    return 0;
}

EXPORT int sigignore(int number) {
    return sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

EXPORT plain_handler sigset(int number, plain_handler handler) {
    if (number != AGENT_SIGNAL)
        return set_handler(NEXT(sigset), number, handler, 0);
    struct sigaction old = {0};
    sigaction(number, handler != SIG_HOLD ? &(struct sigaction){.sa_handler = handler} : NULL,
              &old);
    signal_mask mask =
        change_mask_by_word(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    return (mask & AGENT_SIGNAL_BIT) != 0 ? SIG_HOLD : old.sa_handler;
}

/* While the signal is really blocked, one of the agent's may be pending. */
EXPORT int sigpending(sigset_t *set) {
    int result = NEXT(sigpending)(set);
    struct host_thread *thread = host_thread_calling();
    if (result == 0 && thread != NULL)
        host_mask_to_set((host_mask_from_set(set) & ~AGENT_SIGNAL_BIT) |
                             (held_signal_exists(thread) ? AGENT_SIGNAL_BIT : 0),
                         set);
    return result;
}

/* A thread of clone(2) may have its creator's thread-local storage, so it is looked for first. */
bool wrapper_change_signal_stack(const stack_t *stack, stack_t *old, long *result) {
    struct thread *clone = adoption_find_clone();
    struct host_thread *thread = host_thread_calling();
    if (clone != NULL)
        *result = adoption_change_clone_stack(clone, stack, old);
    else if (thread != NULL)
        *result = thread_life_change_signal_stack(thread, stack, old);
    return clone != NULL || thread != NULL;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    long result = 0;
    return wrapper_change_signal_stack(stack, old, &result) ? (int)wrapper_result(result)
                                                            : NEXT(sigaltstack)(stack, old);
}

/* Sends the agent's signal to the thread with this handle or tid, if the agent knows it. */
static bool kill_known_thread(int number, const pthread_t *handle, pid_t tid) {
    if (number != AGENT_SIGNAL || !is_host_calling())
        return false;
    FOR_EACH_HOST_THREAD(thread) {
        if (!thread->is_adopted &&
            (handle != NULL ? thread->handle == *handle : thread->tid == (uint32_t)tid)) {
            host_signal_kill_thread(thread);
            return true;
        }
    }
    return false;
}

EXPORT int pthread_kill(pthread_t handle, int number) {
    return kill_known_thread(number, &handle, 0)
               ? 0
               : NEXT_VERSION(pthread_kill, VERSION_2_34)(handle, number);
}

/* This one fails with ESRCH for a thread that has ended. */
EXPORT_VERSION(int, pthread_kill, VERSION_FIRST, (pthread_t handle, int number)) {
    return kill_known_thread(number, &handle, 0)
               ? 0
               : NEXT_VERSION(pthread_kill, VERSION_FIRST)(handle, number);
}

EXPORT int raise(int number) {
    pthread_t self = pthread_self();
    return kill_known_thread(number, &self, 0) ? 0 : NEXT(raise)(number);
}

EXPORT int gsignal(int number) {
    return raise(number);
}

EXPORT int tgkill(pid_t pid, pid_t tid, int number) {
    bool is_sent = (uint32_t)pid == agent_pid() && kill_known_thread(number, NULL, tid);
    return is_sent ? 0
                   : (int)wrapper_result(arch_system_call(SYS_tgkill, pid, tid, number, 0, 0, 0));
}
