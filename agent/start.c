/* Start-up. It runs before the host's main, and must leave no trace but the agent itself: not in
 * errno, not in dlerror, and with no descriptor but the recording's. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/base/next.h"
#include "agent/base/notes.h"
#include "agent/code/modules.h"
#include "agent/host/environment.h"
#include "agent/host/host_action.h"
#include "agent/host/other_actions.h"
#include "agent/host/seccomp.h"
#include "agent/process.h"
#include "agent/recorder/output.h"
#include "agent/runtimes/go.h"
#include "agent/shared/string_buffer.h"
#include "agent/thread.h"

int __cxa_atexit(void (*function)(void *), void *argument, void *library);

struct agent agent;

static void read_settings(void) {
    settings_init(&agent.settings);
    for (size_t i = 0; i < settings_table_size; i++) {
        const struct setting *setting = &settings_table[i];
        const char *value = environment_get(environ, setting->variable);
        char message[SETTINGS_MESSAGE_SIZE];
        if (value != NULL &&
            !settings_apply(&agent.settings, setting, setting->variable, value, message))
            NOTE_WARNING(message, " Using the default.");
    }
    for (const char *conflict; (conflict = settings_drop_conflict(&agent.settings)) != NULL;)
        NOTE_WARNING(conflict, " That setting is ignored.");
}

static bool inherit_session(void) {
    const char *value = environment_get(environ, SESSION_VARIABLE);
    return value != NULL && session_parse(value, &agent.session) &&
           session_fits(&agent.session, &agent.settings);
}

static bool open_recording(bool is_inherited) {
    struct session_names names = {agent.process.name, (int)agent.process.pid};
    if (is_inherited && agent.session.pattern[0] == '\0')
        return false;
    int error = -ENAMETOOLONG;
    if (is_inherited || session_init(&agent.session, &agent.settings, &names))
        error = output_open(is_inherited ? OUTPUT_INHERITED : OUTPUT_NEW_SESSION);
    if (error == 0)
        return true;
    if (is_inherited)
        PRINT(names.program, " is not profiled: it cannot open the recording ", output_path(), ": ",
              string_of_error(-error), ".");
    else
        PRINT("Not recording: cannot write ", output_path(), ": ", string_of_error(-error),
              ". Set XAGENT_OUTPUT to a file in a folder that can be written.");
    agent.session.pattern[0] = '\0'; /* so that descendants do not say it again */
    return false;
}

static void start_unwinder(void) {
    static const enum unwind_mode modes[] = {
        [FORMAT_UNWIND_AUTO] = UNWIND_AUTO,
        [FORMAT_UNWIND_FP] = UNWIND_FP,
        [FORMAT_UNWIND_DWARF] = UNWIND_DWARF,
        [FORMAT_UNWIND_LBR] = UNWIND_FP, /* it walks nothing */
    };
    char folder[PATH_MAX];
    const char *path = modules_agent_path();
    const char *last_slash = strrchr(path, '/');
    struct string_buffer text = STRING_IN(folder);
    string_add_bytes(&text, path, last_slash != NULL ? (size_t)(last_slash - path) : 0);
    const char *problem = unwind_init(&(struct unwind_setup){
        .mode = modes[agent.settings.unwind],
        /* It would double the start-up, and bind a host that later loads its own libunwind or
         * liblzma to the system's. */
        .uses_libunwind = agent.settings.unwind == FORMAT_UNWIND_DWARF,
        .library_folder = folder,
        .mincore_is_fatal = sys_is_forbidden(SYS_mincore),
        .is_coroutine_entry = go_is_goroutine_entry,
    });
    if (problem != NULL)
        NOTE_WARNING(problem);
}

static void describe_sampling(void) {
    static char boot_id[40];
    const struct settings *settings = &agent.settings;
    struct writer_process *process = &agent.process;
    process->run = agent.session.start_ns;
    process->event = settings->event.name;
    process->unit = event_is_time(&settings->event) ? FORMAT_UNIT_NANOSECONDS : FORMAT_UNIT_EVENTS;
    process->requested_hz = settings->period == 0 ? settings->hz : 0;
    process->clock = clock_of_process()->kind;
    process->unwind = settings->unwind;
    process->precise_ip = clock_perf_plan()->events[0].precise_ip;
    if (settings->event.kind == EVENT_HARDWARE)
        process->flags |= FORMAT_PROCESS_HARDWARE_EVENT;
    if (event_is_time(&settings->event) && !settings->kernel_frames)
        process->flags |= FORMAT_PROCESS_KERNEL_IS_ESTIMATE;
    if (settings->kernel_frames) {
        process->flags |= FORMAT_PROCESS_KERNEL_FRAMES;
        probe_read_line("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
        process->boot_id = boot_id;
    }
}

static void after_fork_in_parent(void) {
    process_after_fork(false);
}

static void after_fork_in_child(void) {
    process_after_fork(true);
}

static void end_at_exit(void *unused) {
    (void)unused;
    process_end();
}

static void begin_process(void *unused) {
    (void)unused;
    process_begin();
}

static void start_sampling(void) {
    struct seccomp_probe probe;
    probe_seccomp(&probe, (agent.session.sandbox & SESSION_SANDBOX_FORBIDS_PROBE) == 0);
    seccomp_init(&probe);
    clock_choose(&probe);
    describe_sampling();
    start_unwinder();
    wait_init();
    struct thread *thread = thread_init() ? thread_take(&(struct thread_launch){0}) : NULL;
    if (thread == NULL || !host_action_install()) {
        PRINT("Not recording: the agent could not set itself up. Is memory short?");
        return;
    }
    agent.is_installed = true;
    for (int number = 1; number <= SIGTERM; number++)
        other_actions_catch_default(number);
    thread_call(begin_process, NULL);
    pthread_atfork(process_before_fork, after_fork_in_parent, after_fork_in_child);
    /* Registered before main, and for no library, this runs after every destructor. */
    __cxa_atexit(end_at_exit, NULL, NULL);
    at_quick_exit(process_end);
    thread_attach(thread);
}

static void start(void) {
    sys_init();
    next_resolve_all();
    if (getauxval(AT_SECURE) != 0)
        return;
    read_settings();
    bool is_inherited = inherit_session();
    if ((agent.session.sandbox & SESSION_SANDBOX_FORBIDS_AGENT) != 0)
        return;
    process_describe();
    notes_init(agent.settings.log_level, !is_inherited || agent.session.announced == 0);
    modules_init();
    if (open_recording(is_inherited)) {
        if (!is_inherited && SYS(SYS_ioctl, STDERR_FILENO, TIOCGWINSZ, &(struct winsize){0}) == 0)
            PRINT("Recording to ", output_path());
        start_sampling();
    }
    environment_publish(modules_agent_path());
}

__attribute__((constructor)) void agent_start(void) {
    static atomic_bool has_run;
    if (has_run || atomic_exchange(&has_run, true))
        return;
    int saved_errno = errno;
    start();
    dlerror();
    errno = saved_errno;
}
