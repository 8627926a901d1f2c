/* A filter that the host installs passes through the wrappers, and it is a small program: running
 * it for each system call tells what it allows, with no need to try. */
#include "agent/host/seccomp.h"

#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/control.h"
#include "agent/host/environment.h"
#include "agent/host/host_action.h"
#include "agent/host/other_actions.h"
#include "agent/host/seccomp_filter.h"
#include "agent/thread.h"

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

/* A filter outlives an exec, but what the agent has learned of it does not. */
static void warn_next_image(void) {
    uint64_t sandbox = agent.phase == AGENT_OFF ? SESSION_SANDBOX_FORBIDS_AGENT : 0;
    for (size_t i = 0; i < COUNT_OF(start_up_calls); i++)
        sandbox |= sys_is_forbidden(start_up_calls[i]) ? SESSION_SANDBOX_FORBIDS_AGENT : 0;
    if (sandbox != 0 && agent.phase != AGENT_OFF && !sys_is_forbidden(SYS_execve))
        NOTE_INFO("Any program that ", agent.process.name,
                  " runs is not profiled: its seccomp filter might kill the agent's start-up.");
    if (sys_is_forbidden(SYS_clone) || sys_is_forbidden(SYS_wait4))
        sandbox |= SESSION_SANDBOX_FORBIDS_PROBE;
    agent.session.sandbox |= sandbox;
    environment_update();
}

static bool is_usable(const struct sock_fprog *program, long number) {
    unsigned verdicts = seccomp_filter_verdicts(program, number);
    return (verdicts & SECCOMP_MAY_ALLOW) != 0 && (verdicts & SECCOMP_MAY_KILL) == 0;
}

void seccomp_init(const struct seccomp_probe *probe) {
    has_known_filter = probe->has_filter;
    for (size_t i = 0; i < probe->fatal_count; i++)
        sys_forbid(probe->fatal_calls[i]);
}

static void adapt_to_filter(void *argument) {
    const struct sock_fprog *program = argument;
    struct sock_fprog copy = {0};
    if (program != NULL && (!sys_read_memory((uintptr_t)program, &copy, sizeof copy) ||
                            copy.len == 0 || copy.len > BPF_MAXINSNS ||
                            !sys_read_memory((uintptr_t)(copy.filter + copy.len - 1),
                                             &(struct sock_filter){0}, sizeof(struct sock_filter))))
        return; /* the kernel will refuse it */
    bool can_go_on = true;
    for (size_t i = 0; i < COUNT_OF(essential_calls); i++)
        can_go_on &= is_usable(&copy, essential_calls[i]);
    if (!can_go_on && agent.phase != AGENT_OFF) {
        NOTE_WARNING("Recording of ", agent.process.name,
                     " ended when it installed a seccomp filter that leaves the agent no way to "
                     "work. Turn its sandbox off to profile the rest.");
        control_set_phase(AGENT_OFF);
    }
    if (agent.phase == AGENT_OFF)
        host_action_give_back();
    if (agent.phase == AGENT_OFF || !is_usable(&copy, SYS_tgkill))
        other_actions_give_back(agent.phase == AGENT_OFF);
    for (long number = 0; number < SYS_CALL_LIMIT; number++)
        if (!is_usable(&copy, number) && number != SYS_rt_sigprocmask)
            sys_forbid(number);
    has_known_filter = true;
    warn_next_image();
}

void seccomp_before_filter(const struct sock_fprog *program) {
    thread_call(adapt_to_filter, (void *)program);
    if (agent.phase != AGENT_OFF)
        return;
    /* From here on, the wrappers only pass calls on. */
    agent.is_installed = false;
    wait_is_guarded = false;
}

void seccomp_notice_raw_filter(void) {
    if (has_known_filter || SYS(SYS_prctl, PR_GET_SECCOMP) <= 0)
        return;
    sys_forbid(SYS_perf_event_open);
    sys_forbid(SYS_process_vm_readv);
}
