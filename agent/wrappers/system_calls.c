/* syscall() and prctl(): the way to seccomp, and a way around the other wrappers that runtimes such
 * as Rust's, Python's and libuv take. */
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/futex_locks.h"
#include "agent/host/seccomp.h"
#include "agent/process.h"
#include "agent/sandbox.h"
#include "agent/thread_life.h"
#include "agent/wrappers/wrapper.h"

enum { ARGUMENT_COUNT = 6 };

/* Reading more arguments than were passed is harmless on the supported architectures. */
static void read_arguments(va_list list, long arguments[ARGUMENT_COUNT], size_t first) {
    for (size_t i = first; i < ARGUMENT_COUNT; i++)
        arguments[i] = va_arg(list, long);
}

/* prctl and seccomp both take the filter as their third argument. */
static void notice_filter(long number, const long *arguments) {
    if (arguments[2] != 0 && agent_tracks_process() &&
        seccomp_may_install_filter(number, arguments[0], arguments[1]))
        sandbox_before_filter((const struct sock_fprog *)arguments[2]);
}

static void notice_strict_mode(void) {
    if (agent_tracks_process() && seccomp_may_enter_strict_mode())
        sandbox_before_filter(NULL);
}

static void notice_prctl(const long *arguments) {
    if ((int)arguments[0] == PR_SET_SECCOMP && (int)arguments[1] == SECCOMP_MODE_STRICT)
        notice_strict_mode();
    else if ((int)arguments[0] == PR_SET_SECCOMP && (int)arguments[1] == SECCOMP_MODE_FILTER)
        notice_filter(SYS_prctl, arguments);
}

EXPORT int prctl(int option, ...) {
    long arguments[ARGUMENT_COUNT] = {option};
    va_list list;
    va_start(list, option);
    read_arguments(list, arguments, 1);
    va_end(list);
    notice_prctl(arguments);
    int result = NEXT(prctl)(option, arguments[1], arguments[2], arguments[3], arguments[4]);
    if (result == 0 && option == PR_SET_NAME)
        wrapper_note_thread_name(pthread_self(), (const char *)arguments[1]);
    return result;
}

static void notice_call(long number, const long *arguments) {
    int first = (int)arguments[0];
    if (number == SYS_prctl)
        notice_prctl(arguments);
    else if (number == SYS_seccomp && first == SECCOMP_SET_MODE_FILTER)
        notice_filter(number, arguments);
    else if (number == SYS_seccomp && first == SECCOMP_SET_MODE_STRICT && (int)arguments[1] == 0 &&
             arguments[2] == 0)
        notice_strict_mode();
    else if (number == SYS_dup3)
        wrapper_free_number((int)arguments[1]);
    else if (number == SYS_exit_group)
        process_end();
}

/* Some programs pass a bad address on purpose, to learn whether it is mapped. */
static bool change_mask(struct host_thread *thread, const long *arguments) {
    int how = (int)arguments[0];
    signal_mask mask;
    if ((how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) ||
        arguments[3] != sizeof mask ||
        (arguments[1] != 0 && !sys_read_memory((uintptr_t)arguments[1], &mask, sizeof mask)))
        return false;
    mask = host_mask_change(thread, how, arguments[1] != 0 ? &mask : NULL);
    if (arguments[2] != 0)
        memcpy((void *)arguments[2], &mask, sizeof mask);
    return true;
}

/* Returns false for a call that is the kernel's to answer. */
static bool answer_call(long number, const long *arguments, long *result) {
    struct host_thread *thread;
    *result = 0;
    switch (number) {
    case SYS_close:
        *result = wrapper_close((int)arguments[0]);
        return *result != 0;
    case SYS_close_range:
        *result = wrapper_close_range((unsigned)arguments[0], (unsigned)arguments[1],
                                      (unsigned)arguments[2]);
        return true;
    case SYS_execve:
        execve((const char *)arguments[0], (char **)arguments[1], (char **)arguments[2]);
        *result = -errno;
        return true;
    case SYS_rt_sigprocmask:
        return (thread = host_thread_calling()) != NULL && change_mask(thread, arguments);
    case SYS_rt_sigaction:
        if ((int)arguments[0] != AGENT_SIGNAL || arguments[3] != sizeof(signal_mask) ||
            host_thread_calling() == NULL)
            return false;
        host_action_exchange((const void *)arguments[1], (void *)arguments[2]);
        return true;
    case SYS_sigaltstack:
        return wrapper_change_signal_stack((const void *)arguments[0], (void *)arguments[1],
                                           result);
    default:
        return false;
    }
}

/* The calls that take no mask of their own, and that may sleep. */
static bool is_wait(long number, const long *arguments) {
    if (number == SYS_futex)
        return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ||
               (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
#ifdef SYS_poll
    if (number == SYS_poll || number == SYS_select || number == SYS_epoll_wait)
        return true;
#endif
    return number == SYS_read || number == SYS_write || number == SYS_io_getevents ||
           number == SYS_nanosleep || number == SYS_clock_nanosleep ||
           (number == SYS_io_uring_enter && arguments[2] > 0) ||
           (number == SYS_epoll_pwait && arguments[4] == 0) ||
           (number == SYS_ppoll && arguments[3] == 0);
}

static bool is_fork(long number, const long *arguments) {
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    return number == SYS_clone && arguments[1] == 0 && wrapper_is_fork((unsigned long)arguments[0]);
}

EXPORT long syscall(long number, ...) {
    long arguments[ARGUMENT_COUNT];
    va_list list;
    va_start(list, number);
    read_arguments(list, arguments, 0);
    va_end(list);
    long result;
    if (agent_is_installed()) {
        notice_call(number, arguments);
        if (answer_call(number, arguments, &result))
            return wrapper_result(result);
    }
    bool forks = agent_is_installed() && is_fork(number, arguments);
    struct wait wait = {0};
    if (wait_is_watched && is_wait(number, arguments))
        BLOCKING_CALL_BEGIN_IN(&wait, WAIT_PLAIN, NEXT(syscall));
    if (number == SYS_futex && contention_is_watched)
        result = futex_locks_call(arguments, __builtin_return_address(0));
    else
        result = NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                               arguments[4], arguments[5]);
    blocking_call_end(&wait);
    if (forks && result == 0)
        process_after_fork();
    return result;
}
