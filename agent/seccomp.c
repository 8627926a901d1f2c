/* A filter that the host installs passes through the wrappers, and it is a small program: running
 * it for each system call tells what it allows, with no need to try. */
#include "agent/seccomp.h"

#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/control.h"
#include "agent/seccomp_filter.h"
#include "agent/thread.h"

static const long essential_calls[] = {
    SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_write,
    SYS_fstat,        SYS_clock_gettime,  SYS_getpid,       SYS_gettid,
};

static atomic_bool has_known_filter;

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
        can_go_on &= seccomp_filter_allows(&copy, essential_calls[i]);
    if (!can_go_on && agent.phase != AGENT_OFF) {
        NOTE_WARNING("Recording of ", agent.process.name,
                     " ended when it installed a seccomp filter that leaves the agent no way to "
                     "work. Turn its sandbox off to profile the rest.");
        control_set_phase(AGENT_OFF);
    }
    for (long number = 0; number < SYS_CALL_LIMIT; number++)
        if (!seccomp_filter_allows(&copy, number) && number != SYS_rt_sigprocmask)
            sys_forbid(number);
    has_known_filter = true;
}

void seccomp_before_filter(const struct sock_fprog *program) {
    thread_call(adapt_to_filter, (void *)program);
    if (agent.phase == AGENT_OFF)
        agent.is_installed = false; /* from here on, the wrappers only pass calls on */
}

void seccomp_notice_raw_filter(void) {
    if (has_known_filter || SYS(SYS_prctl, PR_GET_SECCOMP) <= 0)
        return;
    sys_forbid(SYS_perf_event_open);
    sys_forbid(SYS_process_vm_readv);
}
