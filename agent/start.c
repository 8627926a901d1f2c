/* Start-up. It runs before the host's main, and must leave no trace but the agent itself: not in
 * errno, not in dlerror, and with no descriptor but the recording's. */
#include "agent/start.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/base/installed.h"
#include "agent/base/next.h"
#include "agent/base/notes.h"
#include "agent/base/spare_tls.h"
#include "agent/code/jit_tables.h"
#include "agent/code/modules.h"
#include "agent/dormant.h"
#include "agent/events.h"
#include "agent/handler.h"
#include "agent/host/environment.h"
#include "agent/host/executable.h"
#include "agent/host/host_action.h"
#include "agent/host/seccomp.h"
#include "agent/host/wait.h"
#include "agent/process.h"
#include "agent/recorder/command_line.h"
#include "agent/recorder/descriptor.h"
#include "agent/recorder/destination.h"
#include "agent/runtimes/jit_guard.h"
#include "agent/runtimes/runtime.h"
#include "agent/shared/string_buffer.h"
#include "agent/tables.h"
#include "agent/thread_life.h"

int __cxa_atexit(void (*function)(void *), void *argument, void *library);

static char **arguments; /* NULL if the host starts the agent before the loader does */

static void read_settings(void) {
    settings_init(&agent.settings);
    for (size_t i = 0; i < settings_table_size; i++) {
        const struct setting *setting = &settings_table[i];
        const char *value = environment_get(environ, setting->variable);
        char message[SETTINGS_MESSAGE_SIZE];
        if (value != NULL &&
            !settings_apply(&agent.settings, setting, setting->variable, value, message))
            NOTE_WARNING(message,
                         settings_is_private(setting) ? " Taking it as 1." : " Using the default.");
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
    struct session_names names = {recording.process.name, (int)recording.process.pid};
    if (is_inherited && agent.session.pattern[0] == '\0')
        return false;
    int error = -ENAMETOOLONG;
    if (is_inherited || session_init(&agent.session, &agent.settings, &names))
        error = destination_open(is_inherited ? DESTINATION_INHERITED : DESTINATION_NEW_SESSION);
    if (error == 0)
        return true;
    if (is_inherited)
        PRINT(names.program, " is not profiled: it cannot open the recording ", descriptor_path(),
              ": ", string_of_error(-error), ".");
    else
        PRINT("Not recording: cannot write ", descriptor_path(), ": ", string_of_error(-error),
              ". Set XAGENT_OUTPUT to a file in a folder that can be written.");
    agent.session.pattern[0] = '\0'; /* so that descendants do not say it again */
    return false;
}

static void start_unwinder(void) {
    static const enum unwind_mode modes[] = {
        [FORMAT_UNWIND_AUTO] = UNWIND_AUTO,
        [FORMAT_UNWIND_FP] = UNWIND_FP,
        [FORMAT_UNWIND_DWARF] = UNWIND_DWARF,
        [FORMAT_UNWIND_LBR] = UNWIND_AUTO, /* for the events that have no branch records */
    };
    char folder[PATH_MAX];
    const char *path = modules_agent_path();
    const char *last_slash = strrchr(path, '/');
    struct string_buffer text = STRING_IN(folder);
    string_add_bytes(&text, path, last_slash != NULL ? (size_t)(last_slash - path) : 0);
    const char *problem = unwind_init(&(struct unwind_setup){
        .mode = modes[agent.settings.unwind],
        .uses_libunwind = agent.settings.unwind == FORMAT_UNWIND_DWARF,
        .library_folder = folder,
        .is_coroutine_entry = runtime_is_coroutine_entry,
        .describe_code = runtime_describe_code,
        .resume = runtime_resume,
        .find_copied_tables = tables_of_module,
        .find_generated = jit_tables_find,
    });
    if (problem != NULL)
        NOTE_WARNING(problem);
}

static void describe_run(void) {
    static char boot_id[40];
    recording.process.run = agent.session.start_ns;
    if (agent.settings.kernel_frames) {
        probe_read_line("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
        recording.process.boot_id = boot_id;
    }
}

static void end_at_exit(void *unused) {
    (void)unused;
    process_end();
}

static void begin_process(void *unused) {
    (void)unused;
    process_begin();
}

static void start_sampling(bool is_inherited) {
    struct seccomp_probe probe;
    probe_seccomp(&probe, (agent.session.sandbox & SESSION_SANDBOX_FORBIDS_PROBE) == 0);
    seccomp_init(&probe);
    events_open(&agent.settings, &probe);
    describe_run();
    start_unwinder();
    wait_init(events.interrupt_calls, events.write_before_waits);
    struct thread *thread = thread_life_init();
    if (thread == NULL || !host_action_install(handler_on_signal, events.interrupt_calls)) {
        PRINT("Not recording: the agent could not set itself up. Is memory short?");
        return;
    }
    installation.is_installed = true;
    agent_stack_call(begin_process, NULL);
    pthread_atfork(NULL, NULL, process_after_fork);
    /* Registered before main, and for no library, this runs after every destructor. */
    __cxa_atexit(end_at_exit, NULL, NULL);
    at_quick_exit(process_end);
    if (!is_inherited)
        events_defer_perf();
    thread_life_begin(thread);
}

static void describe_arguments(void) {
    if (!agent.settings.omits_arguments)
        command_line_init(arguments);
}

static void start(void) {
    sys_init();
    next_init();
    if (getauxval(AT_SECURE) != 0 || agent_is_dormant())
        return;
    read_settings();
    bool is_inherited = inherit_session();
    if ((agent.session.sandbox & SESSION_SANDBOX_FORBIDS_AGENT) != 0)
        return;
    arch_init();
    spare_tls_init();
    process_describe();
    describe_arguments();
    notes_init(agent.settings.log_level, !is_inherited || agent.session.announced == 0);
    jit_guard_start();
    modules_init(recording.process.working_directory);
    if (open_recording(is_inherited)) {
        if (!is_inherited && SYS(SYS_ioctl, STDERR_FILENO, TIOCGWINSZ, &(struct winsize){0}) == 0)
            PRINT("Recording to ", descriptor_path());
        start_sampling(is_inherited);
    }
    executable_init();
    environment_publish(&agent.session, modules_agent_path(), recording.process.working_directory);
}

void agent_start(void) {
    static atomic_bool has_run;
    if (has_run || atomic_exchange(&has_run, true))
        return;
    int saved_errno = errno;
    start();
    dlerror();
    errno = saved_errno;
}

#ifndef __GLIBC__
/* On the first stack, they lie between their count and the environment. */
static char **find_arguments(void) {
    if ((void *)environ < __builtin_frame_address(0) || (uintptr_t)environ > getauxval(AT_RANDOM))
        return NULL;
    char **first = environ - 1;
    for (uintptr_t count = 0; (uintptr_t)first[-1] > count; count++)
        first--;
    return first;
}
#endif

/* Only glibc passes arguments to a constructor. */
__attribute__((constructor)) static void start_at_load(int count, char **given) {
    (void)count;
#ifndef __GLIBC__
    given = find_arguments();
#endif
    arguments = given;
    if (agent_is_installed()) {
        describe_arguments();
        recording.process.revision++;
    }
    agent_start();
}
