#include "agent/process.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/adoption.h"
#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/code/jit_tables.h"
#include "agent/code/loader.h"
#include "agent/code/module_tables.h"
#include "agent/control.h"
#include "agent/events.h"
#include "agent/flush.h"
#include "agent/host/environment.h"
#include "agent/host/held_signal.h"
#include "agent/host/host_action.h"
#include "agent/recorder/children.h"
#include "agent/recorder/command_line.h"
#include "agent/recorder/cpu_usage.h"
#include "agent/recorder/descriptor.h"
#include "agent/recorder/destination.h"
#include "agent/recorder/writers.h"
#include "agent/shared/string_buffer.h"
#include "agent/strangers.h"
#include "agent/thread_life.h"

enum { NAME_SIZE = 64 };

static void stamp_image(void) {
    struct writer_process *process = &recording.process;
    installation.pid = process->pid = (uint32_t)SYS(SYS_getpid);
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
    recording.settings = &agent.settings;
    recording.session = &agent.session;
    recording.process.name = name;
    recording.process.machine = ARCH_ELF_MACHINE;
    recording.process.host_name = system.nodename;
    recording.process.working_directory = working_directory;
    recording.process.labels = agent.settings.labels;
    recording.process.labels_size = agent.settings.labels_size;
    stamp_image();
}

void process_begin(void) {
    struct session *session = &agent.session;
    bool follows_exec = session->handover.pid == recording.process.pid;
    cpu_usage_begin_process(follows_exec ? (int64_t)session->handover.thread_cpu_ns : 0,
                            follows_exec ? (int64_t)session->handover.process_cpu_ns : 0);
    events_begin_image();
    events_begin_process(follows_exec && session->handover.process_cpu_ns > 0);
    session->handover = (struct session_handover){0};
    children_begin_process();
    flush_begin_process();
    control_begin_process();
    if (destination_is_new() || session->announced == 0 || events.are_thwarted)
        flush_process_record();
    if (session->announced == 0)
        session->announced = recording.process.pid;
    environment_update(&agent.session);
}

bool process_is_first(void) {
    return agent.session.announced == recording.process.pid;
}

static void begin_forked_image(void *unused) {
    (void)unused;
    stamp_image();
    agent_stack_after_fork();
    notes_after_fork();
    command_line_after_fork();
    loader_after_fork();
    module_tables_after_fork();
    jit_tables_after_fork();
    host_action_after_fork();
    held_signal_discard_all();
    thread_forget_others();
    adoption_after_fork();
    strangers_after_fork();
    if (agent.phase != AGENT_OFF) {
        destination_open(DESTINATION_FORKED);
        process_begin();
    }
    thread_life_after_fork();
}

void process_after_fork(void) {
    unwind_after_fork();
    if (agent_is_installed())
        agent_stack_call(begin_forked_image, NULL);
}

static void end_image(void *reason) {
    if (agent_is_sampling())
        strangers_name_remaining();
    control_end(*(enum format_end *)reason);
}

void process_end(void) {
    if (agent_tracks_process())
        agent_stack_call(end_image, &(enum format_end){FORMAT_END_EXIT});
}

void process_end_for_exec(void) {
    agent_stack_call(end_image, &(enum format_end){FORMAT_END_EXEC});
}

static void write_killed_child(void *pid) {
    if (agent_is_sampling() && agent_tracks_process())
        flush_killed_child(*(int *)pid);
}

void process_note_killed_child(int pid) {
    if (events.charge_sleepers && !agent_stack.is_in_use)
        agent_stack_call_or_borrow(write_killed_child, &pid);
}

static void move_descriptor(void *unused) {
    (void)unused;
    descriptor_move_away();
    environment_update(&agent.session);
}

static void move_between_writes(void *unused) {
    writers_exclude(move_descriptor, unused);
}

void process_move_descriptor(void) {
    if (agent_tracks_process())
        agent_stack_call(move_between_writes, NULL);
}
