/* `xagent doctor`: tries each thing for real, and gives every "no" its remedy. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/shared/go_cgo.h"
#include "agent/shared/hooks_library.h"
#include "agent/shared/jit_flags.h"
#include "agent/shared/perf_plan.h"
#include "tools/analysis/runtimes.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/program.h"
#include "tools/symbols/executable.h"

#ifdef __aarch64__
#define LIBUNWIND_NAME "libunwind-aarch64.so.8"
#else
#define LIBUNWIND_NAME "libunwind-x86_64.so.8"
#endif

enum verdict { NO, YES, FACT };
enum { TOPIC_WIDTH = 20, VERDICT_WIDTH = 4 };

__attribute__((format(printf, 3, 4))) static void say(const char *topic, enum verdict verdict,
                                                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *raw = memory_vformat(format, arguments);
    va_end(arguments);
    char *text = text_clean(raw, strlen(raw));
    char *lead = memory_format("%-*s%-*s", TOPIC_WIDTH, topic, VERDICT_WIDTH,
                               (const char *[]){"no", "yes", ""}[verdict]);
    text_write_wrapped(stdout, lead, text, terminal_for_stdout().width);
    free(lead);
    free(text);
    free(raw);
}

static bool check_perf(const struct perf_machine *machine, const char *topic, const char *event,
                       struct event_settings settings, const char *benefit,
                       struct perf_plan *plan) {
    char message[SETTINGS_MESSAGE_SIZE];
    event_parse(event, &settings.event);
    if (perf_plan_negotiate(&settings, machine, plan, message)) {
        say(topic, YES, "%s", benefit);
        if (plan->uncounted_cores[0] != '\0')
            say("", FACT, "Some cores are left out: %s.", plan->uncounted_cores);
        return true;
    }
    say(topic, NO, "%s", message);
    return false;
}

static void check_policy(const struct perf_machine *machine) {
    int level = probe_paranoid_level();
    if (level == PROBE_UNKNOWN_LEVEL)
        say("perf level", FACT, "Unknown: kernel.perf_event_paranoid cannot be read.");
    else
        say("perf level", FACT, "kernel.perf_event_paranoid is %d: %s", level,
            level > 2    ? "only root may use perf."
            : level == 2 ? "anyone may sample their own user code."
                         : "anyone may sample their own code, in the kernel too.");
    say("seccomp", FACT, "%s",
        !machine->has_filter     ? "No filter is installed."
        : machine->perf_is_fatal ? "A filter kills for perf_event_open; the agent avoids it."
                                 : "A filter is installed, and does not kill for perf_event_open.");
    say("tick rate", FACT,
        "%u Hz. Without perf, that limits the default clock; --clock hrtimer has no such limit.",
        probe_tick_hz());
}

static void check_events(const struct perf_machine *machine) {
    static const char *const skids[] = {
        "Samples may land many instructions late; trust functions more than lines. Precise "
        "sampling needs PEBS or IBS, which Arm lacks and virtual machines seldom pass on. On AMD, "
        "ask for it with cycles:pp, as root.",
        "Samples land a constant distance late.",
        "Samples are meant to land on the very instruction.",
        "Samples land on the very instruction.",
    };
    struct event_settings settings = {.hz = SETTINGS_DEFAULT_HZ};
    struct perf_plan plan;
    if (!check_perf(machine, "perf clock", "cpu", settings, "CPU time is sampled at the full rate.",
                    &plan))
        say("", FACT, "xagent works all the same, with timers.");
    check_perf(machine, "software events", "page-faults", settings, "Such as -e page-faults.",
               &plan);
    if (check_perf(machine, "hardware counters", "cycles", settings,
                   "Such as -e cycles and -e cache-misses.", &plan))
        say("precision", plan.events[0].precise_ip > 0 ? YES : NO, "precise_ip %u. %s",
            (unsigned)plan.events[0].precise_ip, skids[plan.events[0].precise_ip]);
    else
        say("precision", NO, "precise_ip needs hardware counters; run where there are some.");
    settings.unwind = FORMAT_UNWIND_LBR;
    check_perf(machine, "LBR call stacks", "cycles", settings, "With -e cycles --unwind lbr.",
               &plan);
    settings.unwind = FORMAT_UNWIND_AUTO;
    settings.kernel_frames = true;
    check_perf(machine, "kernel frames", "cpu", settings, "With --kernel.", &plan);
}

static void check_libunwind(const char *agent_path) {
    char *beside = memory_format("%.*s" LIBUNWIND_NAME,
                                 (int)(text_base_name(agent_path) - agent_path), agent_path);
    FILE *copy = fopen(beside, "rb");
    void *library = dlopen(LIBUNWIND_NAME, RTLD_LAZY);
    if (copy != NULL || library != NULL)
        say("libunwind", YES, "With --unwind dwarf, it reads the unwind tables.");
    else
        say("libunwind", NO,
            "Only --unwind dwarf needs it. Install libunwind8, or copy it beside the agent.");
    if (library != NULL)
        dlclose(library);
    if (copy != NULL)
        fclose(copy);
    free(beside);
}

static void check_hooks(const char *agent_path) {
    char *path = program_find_hooks(agent_path);
    if (path != NULL)
        say("hooks", YES, "%s", path);
    else
        say("hooks", NO, "-e alloc needs " HOOKS_LIBRARY_NAME "; copy it beside the agent.");
    free(path);
}

static void check_heap(const struct executable *program) {
    const char *obstacle = program->has_sanitizer       ? HOOKS_MISS_SANITIZER
                           : program->has_own_allocator ? HOOKS_MISS_OWN_MALLOC
                           : program->is_go             ? HOOKS_MISS_GO
                           : program->starts_jvm        ? HOOKS_MISS_JAVA
                           : program->has_v8            ? HOOKS_MISS_V8
                                                        : NULL;
    if (obstacle != NULL)
        say("heap profile", NO, "%s", obstacle);
    else
        say("heap profile", YES,
            "It shows no allocator of its own. With a plain preload, put " HOOKS_LIBRARY_NAME
            " before any allocator in LD_PRELOAD.");
}

static void check_jit(const struct executable *program) {
    if (!program->starts_jvm && !program->has_v8)
        return;
    say("generated code", YES,
        "`xagent record` names it. With a plain preload, set this%s, and run `xagent pack` "
        "afterwards:",
        program->starts_jvm ? " (for Java 17 and later)" : "");
    /* Not wrapped, so that it can be pasted. */
    puts(program->starts_jvm ? "    " JIT_JAVA_VARIABLE "='" JIT_JAVA_FLAGS "'"
                             : "    " JIT_NODE_VARIABLE "='" JIT_NODE_FLAGS "'");
}

static void check_unwind_tables(const struct executable *program) {
    if (program->is_go)
        say("unwind tables", YES, "Go needs none, as it keeps frame pointers.");
    else if (program->has_unwind_table)
        say("unwind tables", YES, "Its stacks need no frame pointers.");
    else
        say("unwind tables", NO,
            "Its stacks depend on frame pointers. Build it with "
            "-fasynchronous-unwind-tables.");
}

static void check_names(const struct executable *program, const char *file) {
    const char *language = runtime_of_program(text_base_name(file))->language;
    if (language != NULL) {
        say("symbols", YES, "%s functions need no symbols or debug data in this file.", language);
        return;
    }
    if (program->is_go && !program->has_debug_data) {
        say("symbols", YES,
            "Go's own table gives names, lines and inlined functions. C code in it has those only "
            "if it is built without -ldflags='-s -w' and not stripped.");
        return;
    }
    const char *elsewhere = program->has_build_id
                                ? "install its debug package, or set DEBUGINFOD_URLS or --debug-dir"
                                : "give its debug file with --debug-dir";
    if (program->has_symbols)
        say("symbols", YES, "Its functions have names.");
    else
        say("symbols", NO, "The file is stripped. For names beyond its exports, %s.", elsewhere);
    if (program->has_debug_data)
        say("debug data", YES, "It has lines and inlined functions.");
    else
        say("debug data", NO,
            "None in the file. For lines and inlined functions, build it with "
            "-g, or %s.",
            elsewhere);
}

static bool check_program(const char *name, const char *agent_path) {
    char *path = program_find(name);
    if (path == NULL)
        return false;
    char *file = program_behind_script(path);
    char *obstacle = program_preload_obstacle(path, agent_path);
    struct executable program;
    bool is_readable = executable_inspect(file, &program);
    putchar('\n');
    say("program", FACT, "%s%s", file, strcmp(file, path) != 0 ? ", which runs that script" : "");
    if (obstacle != NULL)
        say("can be preloaded", NO, "%s", obstacle);
    else if (is_readable)
        say("can be preloaded", YES, "It is dynamically linked.");
    else
        say("can be preloaded", FACT, "Unknown: it cannot be read, or is no ELF file.");
    bool lacks_cgo = is_readable && obstacle == NULL && program.is_go && !program.has_cgo;
    if (lacks_cgo)
        say("can be sampled", NO, GO_LACKS_CGO);
    if (is_readable) {
        check_unwind_tables(&program);
        check_names(&program, file);
    }
    bool can_record = obstacle == NULL && !lacks_cgo;
    if (is_readable && can_record) {
        check_heap(&program);
        check_jit(&program);
    }
    free(obstacle);
    free(file);
    free(path);
    return can_record;
}

int command_doctor(int argc, char **argv) {
    const struct cli_usage usage = {
        .operands = "[PROGRAM]",
        .examples = "  xagent doctor\n"
                    "  xagent doctor ./app\n",
        .description = "Says what works on this machine and why, and whether a program can be "
                       "profiled. It fails only if nothing could be recorded.",
        .options = (const struct cli_option[]){{0}},
        .most_operands = 1,
    };
    struct cli_operands programs = cli_parse(argc, argv, &usage);
    struct seccomp_probe probe;
    probe_seccomp(&probe, true);
    struct perf_machine machine = perf_machine_real(&probe);
    char *agent_path = program_find_agent();
    if (agent_path != NULL) {
        say("agent", YES, "%s", agent_path);
        check_hooks(agent_path);
    }
    check_policy(&machine);
    check_events(&machine);
    check_libunwind(agent_path != NULL ? agent_path : "");
    bool can_record = programs.count == 0 || check_program(programs.items[0], agent_path);
    can_record &= agent_path != NULL;
    free(agent_path);
    return can_record ? STATUS_DONE : STATUS_FAILED;
}
