#include "agent/launch.h"

#include <unistd.h>

#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/control.h"
#include "agent/host/environment.h"
#include "agent/host/held_signal.h"
#include "agent/host/host_action.h"
#include "agent/host/host_mask.h"
#include "agent/process.h"
#include "agent/recorder/cpu_usage.h"
#include "agent/recorder/descriptor.h"
#include "agent/samplers.h"

enum { SCRATCH_SIZE = AGENT_STACK_SIZE / 2 };

/* A vfork child must not allocate, and the host's stack may be tiny. So the copy lies at the far
 * end of the agent's stack, which no handler reaches. */
static int launch_with_session(launcher *launch, char *const *environment, const void *arguments,
                               bool is_same_pid) {
    size_t capacity = environment_child_capacity(environment);
    if (thread_self() == NULL || capacity * sizeof(char *) + SESSION_TEXT_SIZE > SCRATCH_SIZE)
        return launch(environment, arguments);
    struct session_handover handover = {0};
    if (is_same_pid)
        handover = (struct session_handover){
            .pid = recording.process.pid,
            .thread_cpu_ns = (uint64_t)thread_self()->track.reported_ns,
            .process_cpu_ns = (uint64_t)cpu_usage_recorded_ns(),
        };
    char **copy = (char **)thread_stack_bottom(thread_self());
    char *entry = (char *)(copy + capacity);
    session_format(&agent.session, &handover, entry);
    environment_for_child(environment, entry, copy);
    return launch(copy, arguments);
}

/* After a sandbox has ended the recording, the next program must learn not to start the agent, even
 * from a copy of the environment that is older. This makes no system call. */
static int launch_while_off(launcher *launch, char *const *environment, const void *arguments) {
    if (thread_self() != NULL && environment_preloads_agent(environment))
        return launch_with_session(launch, environment, arguments, false);
    return launch(environment, arguments);
}

/* A new program inherits the real mask. Returns whether the signal had to be blocked for that. */
static bool block_as_host_believes(void) {
    if (thread_self() == NULL)
        return false;
    signal_mask real = sys_change_mask(SIG_BLOCK, 0);
    bool needs_blocking = host_mask_as_seen(&thread_self()->host.mask, real) != real;
    if (needs_blocking)
        sys_change_mask(SIG_BLOCK, AGENT_SIGNAL_BIT);
    return needs_blocking;
}

/* With the signal blocked, one of the agent's would be left pending for the new program. */
static void silence_samplers(void *argument) {
    struct thread *thread = argument;
    if (!lock_wait(&thread->track.lock, &(struct deadline){0}))
        return;
    samplers_detach(thread);
    lock_release(&thread->track.lock);
    held_signal_before_exec(&thread->host);
}

static void restart_samplers(void *argument) {
    struct thread *thread = argument;
    if (!lock_wait(&thread->track.lock, &(struct deadline){0}))
        return;
    samplers_follow_phase(thread);
    lock_release(&thread->track.lock);
}

int launch_exec(launcher *launch, char *const *environment, const void *arguments) {
    if (!agent_is_installed())
        return launch_while_off(launch, environment, arguments);
    struct thread *thread = thread_of(host_thread_calling());
    bool is_tracked = agent_tracks_process();
    bool keeps_agent = environment_preloads_agent(environment);
    if (is_tracked && !keeps_agent)
        NOTE_INFO(recording.process.name,
                  " ran a program without the agent in LD_PRELOAD, which is not profiled.");
    if (is_tracked)
        process_end_for_exec();
    bool has_blocked = block_as_host_believes();
    if (has_blocked && thread != NULL)
        agent_stack_call(silence_samplers, thread);
    host_action_before_exec();
    descriptor_set_inheritable(keeps_agent);

    int result = keeps_agent ? launch_with_session(launch, environment, arguments, is_tracked)
                             : launch(environment, arguments);

    descriptor_set_inheritable(false);
    if (is_tracked) {
        host_action_after_exec();
        control_carry_on();
    }
    if (has_blocked && thread != NULL)
        agent_stack_call(restart_samplers, thread);
    if (has_blocked)
        sys_change_mask(SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    return result;
}

/* libc spawns by a path of its own, where the descriptor cannot be let through for just that child.
 * So it is let through for all, once children can no longer open the file themselves. */
static void share_descriptor_if_needed(void) {
    if (!descriptor_is_reachable())
        descriptor_set_inheritable(true);
}

int launch_spawn(launcher *launch, char *const *environment, const void *arguments) {
    if (!agent_is_installed())
        return launch_while_off(launch, environment, arguments);
    bool keeps_agent = environment_preloads_agent(environment);
    if (keeps_agent)
        share_descriptor_if_needed();
    bool has_blocked = block_as_host_believes();
    int result = keeps_agent ? launch_with_session(launch, environment, arguments, false)
                             : launch(environment, arguments);
    if (has_blocked)
        sys_change_mask(SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    return result;
}

void launch_prepare_for_shell(void) {
    if (agent_is_installed() && environment_preloads_agent(environ))
        share_descriptor_if_needed();
}
