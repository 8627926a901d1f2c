/* A filter that the host installs passes through the wrappers, and it is a small program: running
 * it for each system call tells what it allows, with no need to try. */
#include "agent/host/seccomp.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "agent/base/sys.h"
#include "agent/host/seccomp_filter.h"

static const long essential_calls[] = {
    SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_write,
    SYS_fstat,        SYS_clock_gettime,  SYS_getpid,       SYS_gettid,
};

/* Start-up makes these through libc, or before it could know better. */
static const long start_up_calls[] = {
    SYS_uname, SYS_getcwd,    SYS_getppid, SYS_readlinkat,  SYS_fcntl,         SYS_flock,
    SYS_prctl, SYS_prlimit64, SYS_madvise, SYS_sigaltstack, SYS_timer_settime, SYS_timer_delete,
};

static atomic_bool has_known_filter;

bool seccomp_allows(const struct sock_fprog *program, long number) {
    unsigned verdicts = seccomp_filter_verdicts(program, number);
    return (verdicts & SECCOMP_MAY_ALLOW) != 0 && (verdicts & SECCOMP_MAY_KILL) == 0;
}

void seccomp_init(const struct seccomp_probe *probe) {
    has_known_filter = probe->has_filter;
    for (size_t i = 0; i < probe->fatal_count; i++)
        sys_forbid(probe->fatal_calls[i]);
}

/* The kernel checks the flags and the caller's privileges before it reads the instructions. This is
 * the call that the host is about to make, so no filter punishes it more than the host's own. */
bool seccomp_may_install_filter(long number, long operation, long flags) {
    struct sock_fprog unreadable = {1, (struct sock_filter *)-sizeof(struct sock_filter)};
    return arch_system_call(number, operation, flags, (long)&unreadable, 0, 0, 0) == -EFAULT;
}

bool seccomp_may_enter_strict_mode(void) {
    return !sys_is_forbidden(SYS_prctl) && SYS(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_FILTER;
}

static bool is_readable(const struct sock_fprog *program) {
    struct sock_filter steps[64];
    for (size_t i = 0; i < program->len; i += COUNT_OF(steps))
        if (!sys_read_memory((uintptr_t)(program->filter + i), steps,
                             MIN(program->len - i, COUNT_OF(steps)) * sizeof steps[0]))
            return false;
    return true;
}

bool seccomp_read_filter(const struct sock_fprog *hosts, struct sock_fprog *copy) {
    *copy = (struct sock_fprog){0};
    return hosts == NULL ||
           (sys_read_memory((uintptr_t)hosts, copy, sizeof *copy) && copy->len > 0 &&
            copy->len <= BPF_MAXINSNS && is_readable(copy) && seccomp_filter_is_valid(copy));
}

bool seccomp_allows_sampling(const struct sock_fprog *program) {
    for (size_t i = 0; i < COUNT_OF(essential_calls); i++)
        if (!seccomp_allows(program, essential_calls[i]))
            return false;
    return true;
}

void seccomp_obey(const struct sock_fprog *program) {
    for (long number = 0; number < SYS_CALL_LIMIT; number++)
        if (!seccomp_allows(program, number) && number != SYS_rt_sigprocmask)
            sys_forbid(number);
    has_known_filter = true;
}

bool seccomp_allows_start_up(void) {
    for (size_t i = 0; i < COUNT_OF(start_up_calls); i++)
        if (sys_is_forbidden(start_up_calls[i]))
            return false;
    return true;
}

bool seccomp_has_raw_filter(void) {
    return !has_known_filter && SYS(SYS_prctl, PR_GET_SECCOMP) > 0;
}

void seccomp_notice_raw_filter(void) {
    if (!seccomp_has_raw_filter())
        return;
    sys_forbid(SYS_perf_event_open);
    sys_forbid(SYS_process_vm_readv);
    sys_forbid(SYS_process_vm_writev);
}
