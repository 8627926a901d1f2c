#include "agent/sandbox.h"

#include "agent/base/agent_stack.h"
#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/control.h"
#include "agent/host/environment.h"
#include "agent/host/host_action.h"
#include "agent/host/other_actions.h"
#include "agent/host/seccomp.h"
#include "agent/host/wait.h"
#include "agent/recorder/recording.h"
#include "agent/strangers.h"
#include "agent/tables.h"

/* A filter outlives an exec, but what the agent has learned of it does not. */
static void warn_next_image(void) {
    bool can_start = agent.phase != AGENT_OFF && seccomp_allows_start_up();
    if (!can_start && agent.phase != AGENT_OFF && !sys_is_forbidden(SYS_execve))
        NOTE_INFO("Any program that ", recording.process.name,
                  " runs is not profiled: its seccomp filter might kill the agent's start-up.");
    if (!can_start)
        agent.session.sandbox |= SESSION_SANDBOX_FORBIDS_AGENT;
    if (sys_is_forbidden(SYS_clone) || sys_is_forbidden(SYS_wait4))
        agent.session.sandbox |= SESSION_SANDBOX_FORBIDS_PROBE;
    environment_update(&agent.session);
}

static void adapt_to_filter(void *program) {
    struct sock_fprog filter;
    if (!seccomp_read_filter(program, &filter))
        return;
    if (!seccomp_allows_sampling(&filter) && agent.phase != AGENT_OFF) {
        NOTE_WARNING("Recording of ", recording.process.name,
                     " ended when it installed a seccomp filter that leaves the agent no way to "
                     "work. Turn its sandbox off to profile the rest.");
        control_set_phase(AGENT_OFF);
    }
    if (agent.phase == AGENT_OFF) {
        strangers_withdraw_invitations();
        host_action_give_back();
        other_actions_give_back();
    }
    if (agent.phase != AGENT_OFF)
        tables_before_filter(&filter);
    seccomp_obey(&filter);
    warn_next_image();
}

void sandbox_before_filter(const struct sock_fprog *program) {
    agent_stack_call(adapt_to_filter, (void *)program);
    if (agent.phase != AGENT_OFF)
        return;
    /* From here on, the wrappers only pass calls on. */
    installation.is_installed = false;
    wait_init(false, false);
}
