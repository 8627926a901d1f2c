#include "agent/launch.h"

#include <errno.h>
#include <unistd.h>

#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/control.h"
#include "agent/host/environment.h"
#include "agent/host/held_signal.h"
#include "agent/host/host_action.h"
#include "agent/host/host_mask.h"
#include "agent/host/preload.h"
#include "agent/process.h"
#include "agent/recorder/cpu_usage.h"
#include "agent/recorder/descriptor.h"
#include "agent/samplers.h"

enum { SCRATCH_SIZE = AGENT_STACK_SIZE / 2, MAX_NAMED_PROGRAMS = 4 };

struct plan {
    struct executable_name program;
    char *const *environment;
    bool replaces_process; /* the one that is being recorded */
    enum executable_kind kind;
    bool has_preload;    /* the agent is in its LD_PRELOAD, or will be */
    char *added_preload; /* NULL unless the agent must be added to the environment */
};

static bool ignores_preload(enum executable_kind kind) {
    return kind == EXECUTABLE_STATIC || kind == EXECUTABLE_FOREIGN || kind == EXECUTABLE_PRIVILEGED;
}

static bool loads_agent(const struct plan *plan) {
    return plan->has_preload && !ignores_preload(plan->kind);
}

/* No parent in the recording would miss the time of what replaces the first process. */
static void note_unprofiled(const struct plan *plan) {
    static const char *const reasons[] = {
        [EXECUTABLE_UNKNOWN] = "the agent is not in its LD_PRELOAD, and might not suit it.",
        [EXECUTABLE_COMPATIBLE] = "the agent is not in its LD_PRELOAD. Pass that variable on.",
        [EXECUTABLE_STATIC] = "it is statically linked. Link it dynamically.",
        [EXECUTABLE_FOREIGN] = "it is for another architecture than the agent.",
        [EXECUTABLE_PRIVILEGED] = "it is setuid or setgid. Profile a plain copy of it.",
    };
    static _Atomic unsigned count;
    bool is_warning = plan->replaces_process && process_is_first();
    const char *path = plan->program.path;
    if (is_warning || count++ < MAX_NAMED_PROGRAMS)
        notes_add(is_warning ? FORMAT_NOTE_WARNING : FORMAT_NOTE_INFO,
                  NOTE_PARTS(recording.process.name, " ran ",
                             path != NULL && path[0] != '\0' ? path : "a program",
                             ", which is not profiled: ", reasons[plan->kind]));
}

static void make_plan(void *argument) {
    struct plan *plan = argument;
    plan->kind = executable_kind_of(&plan->program, environment_get(environ, "PATH"));
    if (plan->kind == EXECUTABLE_MISSING)
        return;
    if (!plan->has_preload && plan->kind == EXECUTABLE_COMPATIBLE &&
        !agent.settings.leaves_own_environments && agent.phase != AGENT_OFF &&
        agent.session.sandbox == 0 && environment_is_unaware(plan->environment))
        plan->added_preload = preload_entry_if_reachable();
    plan->has_preload |= plan->added_preload != NULL;
    if (!loads_agent(plan))
        note_unprofiled(plan);
}

/* A vfork child must not allocate, and the host's stack may be tiny. So the copy lies at the far
 * end of the agent's stack, which no handler reaches. */
static int launch_with_session(launcher *launch, const struct plan *plan, const void *arguments) {
    char *const *environment = plan->environment;
    size_t capacity = environment_child_capacity(environment);
    if (!plan->has_preload || thread_self() == NULL ||
        capacity * sizeof(char *) + SESSION_TEXT_SIZE > SCRATCH_SIZE)
        return launch(environment, arguments);
    struct session_handover handover = {0};
    if (plan->replaces_process)
        handover = (struct session_handover){
            .pid = recording.process.pid,
            .thread_cpu_ns = (uint64_t)thread_self()->track.reported_ns,
            .process_cpu_ns = (uint64_t)cpu_usage_recorded_ns(),
        };
    char **copy = (char **)thread_stack_bottom(thread_self());
    char *entry = (char *)(copy + capacity);
    session_format(&agent.session, &handover, entry);
    if (plan->added_preload == NULL) {
        environment_for_child(environment, entry, copy);
        return launch(copy, arguments);
    }
    environment_for_followed_child(environment, entry, plan->added_preload, copy);
    int result = launch(copy, arguments);
    bool is_too_long = (result == -1 ? errno : result) == E2BIG;
    return is_too_long ? launch(environment, arguments) : result;
}

static struct plan plan_for(struct executable_name program, char *const *environment) {
    return (struct plan){.program = program,
                         .environment = environment,
                         .has_preload = environment_preloads_agent(environment)};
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

int launch_exec(launcher *launch, struct executable_name program, char *const *environment,
                const void *arguments) {
    struct plan plan = plan_for(program, environment);
    /* After a sandbox has ended the recording, the next program must still learn not to start the
     * agent, even from a copy of the environment that is older. That takes no system call. */
    if (!agent_is_installed())
        return launch_with_session(launch, &plan, arguments);
    struct thread *thread = thread_of(host_thread_calling());
    bool is_tracked = agent_tracks_process();
    plan.replaces_process = is_tracked;
    agent_stack_call(make_plan, &plan);
    if (is_tracked)
        process_end_for_exec();
    bool has_blocked = block_as_host_believes();
    if (has_blocked && thread != NULL)
        agent_stack_call(silence_samplers, thread);
    host_action_before_exec();
    descriptor_set_inheritable(loads_agent(&plan));

    int result = launch_with_session(launch, &plan, arguments);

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
 * So once children can no longer open the file themselves, it is let through until the next spawn
 * of a program that has no use for it. */
int launch_spawn(launcher *launch, struct executable_name program, char *const *environment,
                 const void *arguments) {
    struct plan plan = plan_for(program, environment);
    if (!agent_is_installed())
        return launch_with_session(launch, &plan, arguments);
    /* Looking into the program takes a descriptor from the host, so the usual spawn does not. */
    if (!plan.has_preload || !descriptor_is_reachable()) {
        agent_stack_call(make_plan, &plan);
        descriptor_set_inheritable(loads_agent(&plan) && !descriptor_is_reachable());
    }
    bool has_blocked = block_as_host_believes();
    int result = launch_with_session(launch, &plan, arguments);
    if (has_blocked)
        sys_change_mask(SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    return result;
}

void launch_prepare_for_shell(void) {
    if (agent_is_installed() && environment_preloads_agent(environ) && !descriptor_is_reachable())
        descriptor_set_inheritable(true);
}
