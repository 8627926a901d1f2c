#include "agent/process.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/code/loader.h"
#include "agent/control.h"
#include "agent/host/environment.h"
#include "agent/host/host_action.h"
#include "agent/host/other_actions.h"
#include "agent/recorder/drain.h"
#include "agent/recorder/output.h"
#include "agent/shared/string_buffer.h"
#include "agent/thread.h"

enum { NAME_SIZE = 64, SCRATCH_SIZE = THREAD_STACK_SIZE / 2 };

static void stamp_image(void) {
    struct writer_process *process = &agent.process;
    process->pid = (uint32_t)SYS(SYS_getpid);
    process->parent_pid = (uint32_t)MAX(0, SYS(SYS_getppid));
    process->image = (sys_random() + process->pid) | 1;
    process->real_time_ns = (uint64_t)sys_clock_ns(CLOCK_REALTIME);
    process->monotonic_ns = (uint64_t)sys_monotonic_ns();
}

/* The file that was executed, as the kernel names the process: a script, not its interpreter. */
static const char *program_name(void) {
    const char *path = (const char *)getauxval(AT_EXECFN);
    bool has_no_name = path == NULL || string_starts_with(path, "/dev/fd/") ||
                       string_starts_with(path, "/proc/") || getauxval(AT_BASE) == 0;
    if (has_no_name)
        path = program_invocation_name != NULL ? program_invocation_name : "unknown";
    const char *last_slash = strrchr(path, '/');
    return last_slash != NULL ? last_slash + 1 : path;
}

void process_describe(void) {
    static char name[NAME_SIZE];
    static struct utsname system;
    static char working_directory[PATH_MAX];
    struct string_buffer text = STRING_IN(name);
    string_add(&text, program_name());
    SYS(SYS_uname, &system);
    SYS(SYS_getcwd, working_directory, sizeof working_directory);
    agent.process.name = name;
    agent.process.machine = ARCH_ELF_MACHINE;
    agent.process.host_name = system.nodename;
    agent.process.working_directory = working_directory;
    stamp_image();
}

void process_begin(void) {
    struct session *session = &agent.session;
    bool follows_exec = session->handover.pid == agent.process.pid;
    ledger_begin_process(follows_exec ? (int64_t)session->handover.thread_cpu_ns : 0,
                         follows_exec ? (int64_t)session->handover.process_cpu_ns : 0);
    session->handover = (struct session_handover){0};
    drain_begin_process();
    control_begin_process();
    if (output_is_new() || session->announced == 0)
        drain_process_record();
    session->announced = 1;
    environment_update();
}

bool agent_is_at_home(void) {
    return agent.is_installed && SYS(SYS_getpid) == agent.process.pid;
}

void process_before_fork(void) {
    unwind_before_fork();
}

static void begin_forked_image(void *unused) {
    (void)unused;
    stamp_image();
    notes_after_fork();
    loader_after_fork();
    host_action_after_fork();
    if (agent.process.pid == 1)
        other_actions_give_back(false);
    host_signal_discard_pending();
    thread_forget_others();
    if (agent.phase != AGENT_OFF) {
        output_open(OUTPUT_FORKED);
        process_begin();
    }
    thread_after_fork();
}

void process_after_fork(bool is_child) {
    unwind_after_fork(is_child);
    if (is_child && agent.is_installed)
        thread_call(begin_forked_image, NULL);
}

static void end_image(void *reason) {
    control_end(*(enum format_end *)reason);
}

void process_end(void) {
    if (agent_is_at_home())
        thread_call(end_image, &(enum format_end){FORMAT_END_EXIT});
}

/* A vfork child must not allocate, and the host's stack may be tiny. So the copy lies at the far
 * end of the agent's stack, which no handler reaches. */
static int launch_with_session(process_launcher *launch, char *const *environment,
                               const void *arguments, bool is_same_pid) {
    size_t capacity = environment_child_capacity(environment);
    if (thread_self == NULL || capacity * sizeof(char *) + SESSION_TEXT_SIZE > SCRATCH_SIZE)
        return launch(environment, arguments);
    struct session_handover handover = {0};
    if (is_same_pid)
        handover = (struct session_handover){
            .pid = agent.process.pid,
            .thread_cpu_ns = (uint64_t)thread_self->ledger.reported_ns,
            .process_cpu_ns = (uint64_t)ledger_process_recorded_ns(),
        };
    char **copy = (char **)thread_stack_bottom(thread_self);
    char *entry = (char *)(copy + capacity);
    session_format(&agent.session, &handover, entry);
    environment_for_child(environment, entry, copy);
    return launch(copy, arguments);
}

/* After a sandbox has ended the recording, the next program must learn not to start the agent, even
 * from a copy of the environment that is older. This makes no system call. */
static int launch_while_off(process_launcher *launch, char *const *environment,
                            const void *arguments) {
    if (thread_self != NULL && environment_preloads_agent(environment))
        return launch_with_session(launch, environment, arguments, false);
    return launch(environment, arguments);
}

/* A new program inherits the real mask. Returns whether the signal had to be blocked for that. */
static bool block_as_host_believes(void) {
    if (thread_self == NULL)
        return false;
    signal_mask real = sys_change_mask(SIG_BLOCK, 0);
    bool needs_blocking = host_mask_as_seen(&thread_self->mask, real) != real;
    if (needs_blocking)
        sys_change_mask(SIG_BLOCK, AGENT_SIGNAL_BIT);
    return needs_blocking;
}

/* With the signal blocked, one of the agent's would be left pending for the new program. */
static void silence_clock(void *argument) {
    struct thread *thread = argument;
    if (!lock_wait(&thread->lock, &(struct patience){0}))
        return;
    clock_detach(thread);
    lock_release(&thread->lock);
    host_signal_before_exec(thread);
}

static void restart_clock(void *argument) {
    struct thread *thread = argument;
    if (!lock_wait(&thread->lock, &(struct patience){0}))
        return;
    clock_follow_phase(thread);
    lock_release(&thread->lock);
}

int process_exec(process_launcher *launch, char *const *environment, const void *arguments) {
    if (!agent.is_installed)
        return launch_while_off(launch, environment, arguments);
    struct thread *thread = thread_of_host();
    bool is_at_home = agent_is_at_home();
    bool keeps_agent = environment_preloads_agent(environment);
    if (is_at_home && !keeps_agent)
        NOTE_INFO(agent.process.name,
                  " ran a program without the agent in LD_PRELOAD, which is not profiled.");
    if (is_at_home)
        thread_call(end_image, &(enum format_end){FORMAT_END_EXEC});
    bool has_blocked = block_as_host_believes();
    if (has_blocked && thread != NULL)
        thread_call(silence_clock, thread);
    host_action_before_exec();
    output_set_inheritable(keeps_agent);

    int result = keeps_agent ? launch_with_session(launch, environment, arguments, is_at_home)
                             : launch(environment, arguments);

    output_set_inheritable(false);
    if (is_at_home) {
        host_action_after_exec();
        control_carry_on();
    }
    if (has_blocked && thread != NULL)
        thread_call(restart_clock, thread);
    if (has_blocked)
        sys_change_mask(SIG_UNBLOCK, AGENT_SIGNAL_BIT);
    return result;
}

/* libc spawns by a path of its own, where the descriptor cannot be let through for just that child.
 * So it is let through for all, once children can no longer open the file themselves. */
static void share_descriptor_if_needed(void) {
    if (!output_is_reachable())
        output_set_inheritable(true);
}

int process_spawn(process_launcher *launch, char *const *environment, const void *arguments) {
    if (!agent.is_installed)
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

void process_prepare_for_shell(void) {
    if (agent.is_installed && environment_preloads_agent(environ))
        share_descriptor_if_needed();
}
