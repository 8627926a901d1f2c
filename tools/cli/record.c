/* `xagent record`: checks all that a bare preload could only warn about, then runs the command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/shared/hooks_library.h"
#include "agent/shared/perf_plan.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/cli/child.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/program.h"
#include "tools/cli/record_output.h"
#include "tools/cli/record_push.h"

enum { MAX_SETTINGS = 30, MAX_OWN_OPTIONS = 10 };

struct flags {
    const char *values[MAX_SETTINGS];
    struct string_list lists[MAX_SETTINGS];
    bool switches[MAX_SETTINGS];
    bool packs;
    bool omits_names;
    bool omits_jit_flags;
    struct record_push push;
};

static struct cli_operands parse_flags(int argc, char **argv, struct flags *flags) {
    struct cli_option options[MAX_SETTINGS + MAX_OWN_OPTIONS] = {{0}};
    for (size_t i = 0; i < settings_table_size; i++) {
        const struct setting *setting = &settings_table[i];
        options[i] = (struct cli_option){setting->flag, setting->argument, setting->help,
                                         setting->short_flag, .choices = settings_choices(setting)};
        if (settings_is_list(setting))
            options[i].list = &flags->lists[i];
        else if (setting->argument != NULL)
            options[i].value = &flags->values[i];
        else
            options[i].flag = &flags->switches[i];
    }
    struct record_push *push = &flags->push;
    const struct cli_option own[MAX_OWN_OPTIONS] = {
        {"pack", NULL, "keep the system's names too, so that it opens anywhere",
         .flag = &flags->packs},
        {"no-names", NULL, "do not keep the names, which a rebuild then loses",
         .flag = &flags->omits_names},
        {"no-jit-flags", NULL, "do not give node and java the flags that name their functions",
         .flag = &flags->omits_jit_flags},
        {"push", "URL", "send the profiles to Pyroscope as the command runs",
         .value = &push->pusher.url},
        {"push-otlp", "URL", "or to this OpenTelemetry receiver", .value = &push->pusher.otlp_url},
        {"service", "NAME", "the name to file them under (default: the program's)",
         .value = &push->pusher.service},
        {"push-option", "OPTION", "an option of `xagent push`, such as tenant=shop",
         .list = &push->pusher.options},
        {"push-wait", "TIME",
         "the time to send the rest at the end (default " RECORD_PUSH_DEFAULT_WAIT ")",
         .value = &push->wait},
    };
    memcpy(options + settings_table_size, own, sizeof own);
    const struct cli_usage usage = {
        .operands = "[--] COMMAND [ARGUMENT...]",
        .examples = "  xagent record -- ./app --its-own-option\n"
                    "  xagent record -e cpu,alloc -o server.xag -- ./server\n"
                    "  xagent record --push http://pyroscope:4040 -- ./server\n",
        .description = "Runs a command with the agent preloaded, and records it and all its "
                       "descendants. It passes SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 "
                       "and SIGWINCH on, and exits with the command's status.",
        .options = options,
        .epilogue = "In FILE, %e is the program, %p its pid, %t the time and %h the host name.\n"
                    "With %p, each process writes its own file. Each option before --pack is\n"
                    "also a variable: --rotate-time is XAGENT_ROTATE_TIME, and -F is XAGENT_HZ.\n",
        .on_attach =
            "there is no attaching to a running process, as the agent is loaded when a program "
            "starts. Restart it under `xagent record`, or with LD_PRELOAD. With --paused "
            "(XAGENT_PAUSED=1) it then waits for `xagent start PID`. If it has the agent already, "
            "use `xagent top PID`",
        .least_operands = 1,
        .stops_at_operand = true,
    };
    return cli_parse(argc, argv, &usage);
}

static void append_to_variable(const char *name, char separator, const char *item, size_t length) {
    const char *list = getenv(name);
    char *longer = list != NULL && list[0] != '\0'
                       ? memory_format("%s%c%.*s", list, separator, (int)length, item)
                       : memory_format("%.*s", (int)length, item);
    setenv(name, longer, 1);
    free(longer);
}

/* Returns false if the flag was not given. */
static bool export_flag(const struct flags *flags, size_t index) {
    const char *variable = settings_table[index].variable;
    const struct string_list *list = &flags->lists[index];
    const char *value = flags->switches[index] ? "1" : flags->values[index];
    if (value == NULL && list->count == 0)
        return false;
    setenv(variable, value != NULL ? value : "", 1);
    for (size_t i = 0; i < list->count; i++)
        append_to_variable(variable, ',', list->items[i], PATH_MAX);
    return true;
}

/* A flag overrides its variable, and reaches the agent as that variable. */
static void gather_settings(const struct flags *flags, struct settings *settings) {
    settings_init(settings);
    for (size_t i = 0; i < settings_table_size; i++) {
        const struct setting *setting = &settings_table[i];
        bool is_flag = export_flag(flags, i);
        free(flags->lists[i].items);
        const char *value = getenv(setting->variable);
        char *name = is_flag ? memory_format("--%s (%s)", setting->flag, setting->variable)
                             : memory_copy_string(setting->variable);
        char message[SETTINGS_MESSAGE_SIZE];
        bool is_good = value == NULL || settings_apply(settings, setting, name, value, message);
        free(name);
        if (!is_good)
            cli_usage_error("%.*s", (int)strlen(message) - 1, message);
    }
    const char *conflict = settings_drop_conflict(settings);
    if (conflict != NULL)
        cli_usage_error("%.*s", (int)strlen(conflict) - 1, conflict);
}

static bool can_sample(const struct event_settings *settings, char message[SETTINGS_MESSAGE_SIZE]) {
    if (!event_is_counter(&settings->event) && !settings->kernel_frames &&
        settings->clock != FORMAT_CLOCK_PERF)
        return true;
    struct seccomp_probe probe;
    probe_seccomp(&probe, true);
    struct perf_machine machine = perf_machine_real(&probe);
    struct perf_plan plan;
    return perf_plan_negotiate(settings, &machine, &plan, message);
}

/* One event is enough: the agent names those that it must leave out. */
static bool machine_can_do(const struct settings *settings) {
    char messages[SETTINGS_MAX_EVENTS][SETTINGS_MESSAGE_SIZE];
    for (size_t i = 0; i < settings->event_count; i++) {
        struct event_settings wanted = settings_for_event(settings, &settings->events[i]);
        if (can_sample(&wanted, messages[i]))
            return true;
    }
    for (size_t i = 0; i < settings->event_count; i++)
        message_error("%s", messages[i]);
    return false;
}

static bool needs_hooks(const struct settings *settings) {
    for (size_t i = 0; i < settings->event_count; i++)
        if (event_needs_hooks(&settings->events[i]))
            return true;
    return false;
}

static char *find_library(bool with_hooks) {
    char *agent_path = program_find_agent();
    if (agent_path == NULL || !with_hooks)
        return agent_path;
    char *hooks_path = program_find_hooks(agent_path);
    if (hooks_path == NULL)
        message_error("these events need " HOOKS_LIBRARY_NAME " beside %s: %s", agent_path,
                      strerror(errno));
    free(agent_path);
    return hooks_path;
}

/* The hooks go first, as an allocator before them would take the calls. */
static void add_to_preloads(const char *item, bool has_hooks) {
    const char *list = getenv("LD_PRELOAD");
    if (!has_hooks || list == NULL || list[0] == '\0') {
        append_to_variable("LD_PRELOAD", ':', item, PATH_MAX);
        return;
    }
    char *longer = memory_format("%s:%s", item, list);
    setenv("LD_PRELOAD", longer, 1);
    free(longer);
}

static bool preload(const char *agent_path, bool has_hooks) {
    const char *name = text_base_name(agent_path);
    const char *list = getenv("LD_PRELOAD");
    unsetenv(SESSION_VARIABLE);
    /* The agent's own default for this is lost on a program that has defaults of its own. */
    append_to_variable("ASAN_OPTIONS", ':', "verify_asan_link_order=0", PATH_MAX);
    if (!has_hooks && list != NULL && strstr(list, name) != NULL)
        return true;
    if (strchr(agent_path, ':') != NULL)
        return message_error("the loader cannot preload %s, as its path has a colon; move it",
                             agent_path);
    /* LD_PRELOAD is split at spaces, but the search path is not. */
    bool has_space = strchr(agent_path, ' ') != NULL;
    if (has_space)
        append_to_variable("LD_LIBRARY_PATH", ':', agent_path, (size_t)(name - agent_path) - 1);
    add_to_preloads(has_space ? name : agent_path, has_hooks);
    return true;
}

/* Such as /dev/null. Nothing would then say which perf maps are the run's. */
static bool discards_recording(void) {
    const char *path = getenv("XAGENT_OUTPUT");
    struct stat status;
    return path != NULL && stat(path, &status) == 0 && S_ISCHR(status.st_mode);
}

static int prepare_files(struct record_output *output, struct child *child, const char *path,
                         const struct settings *settings, struct record_push *push) {
    if (!record_output_prepare(output, settings,
                               &(struct session_names){text_base_name(path), child->pid}))
        return STATUS_FAILED;
    if (!record_push_is_wanted(push))
        return STATUS_DONE;
    if (session_has_file_per_process(&output->session)) {
        message_error("--push takes no %%p in -o (XAGENT_OUTPUT), as --keep could not limit the "
                      "files of all processes together");
        return STATUS_USAGE;
    }
    return record_push_start(push, output->path, child);
}

/* Returns false if the recording is not what was asked for. */
static bool finish(struct record_output *output, const struct child *child,
                   const struct settings *settings, struct flags *flags, const char *obstacle) {
    enum record_result result = record_output_close(output, child, settings);
    if (record_push_is_wanted(&flags->push))
        record_push_finish(&flags->push, output->goes_on);
    bool is_kept = flags->push.spool.folder == NULL;
    enum record_names names = flags->packs                     ? RECORD_NAMES_ALL
                              : flags->omits_names || !is_kept ? RECORD_NAMES_NONE
                                                               : RECORD_NAMES_OWN;
    bool is_finished = record_output_finish(output, settings, names, is_kept);
    if (result == RECORD_NOTHING)
        message_error("nothing was recorded: %s", obstacle != NULL
                                                      ? "the command ignores LD_PRELOAD"
                                                      : "the agent never got to write; "
                                                        "`xagent doctor PROGRAM` may say why");
    return result == RECORD_DONE && is_finished;
}

static int run(const char *path, const char *const *words, struct settings *settings,
               struct flags *flags, const char *obstacle) {
    struct child child;
    struct record_output output = {0};
    bool pushes = record_push_is_wanted(&flags->push);
    /* The flags are safe only where the agent is there to check them. */
    if (!flags->omits_jit_flags && obstacle == NULL && !discards_recording())
        record_jit_add_flags(&output.jit);
    if ((pushes && !record_push_prepare(&flags->push, settings, path)) ||
        !child_fork(&child, path, words, pushes ? "XAGENT_PUSH_" : NULL))
        return STATUS_FAILED;
    int status = prepare_files(&output, &child, path, settings, &flags->push);
    if (status != STATUS_DONE) {
        child_cancel(&child);
        return status;
    }
    if (obstacle != NULL)
        message_warning("%s Only programs that it starts can be recorded.", obstacle);
    status = child_run(&child, output.variable);
    bool is_done = finish(&output, &child, settings, flags, obstacle);
    /* Whoever runs a service acts on its status, which must not depend on its profile. */
    return status == 0 && !is_done && !pushes ? STATUS_FAILED : status;
}

int command_record(int argc, char **argv) {
    struct flags flags = {0};
    struct cli_operands words = parse_flags(argc, argv, &flags);
    if (flags.packs && flags.omits_names)
        cli_usage_error("--pack and --no-names exclude each other");
    record_push_check_flags(&flags.push);
    struct settings settings;
    gather_settings(&flags, &settings);
    if (record_push_is_wanted(&flags.push) && discards_recording())
        cli_usage_error("--push has nothing to send if -o (XAGENT_OUTPUT) is a device");
    if (record_push_is_wanted(&flags.push) && flags.packs && settings.output[0] == '\0')
        cli_usage_error("--push keeps no recording for --pack unless -o names one");
    char *path = program_find(words.items[0]);
    int status = STATUS_FAILED;
    bool with_hooks = needs_hooks(&settings);
    char *agent_path = path != NULL ? find_library(with_hooks) : NULL;
    if (agent_path != NULL && machine_can_do(&settings) && preload(agent_path, with_hooks)) {
        char *obstacle = program_preload_obstacle(path, agent_path);
        status = run(path, words.items, &settings, &flags, obstacle);
        free(obstacle);
    }
    record_push_close(&flags.push);
    free(agent_path);
    free(path);
    return status;
}
