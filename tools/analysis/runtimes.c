#include "tools/analysis/runtimes.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/units.h"

enum { NATIVE, NOTABLE_PERCENT = 5 };

#define BUILD_WITH_TABLES "-fasynchronous-unwind-tables"
#define IN_EXTENSION "If it is a C extension, build that with " BUILD_WITH_TABLES
#define MAP_OR_MISREAD                                                                            \
    "If the program generates code, have it write a perf map or a jitdump file. If not, a frame " \
    "pointer was misread; try --unwind dwarf"

static const struct runtime runtimes[] = {
    [NATIVE] = {.without_table =
                    "Build it with " BUILD_WITH_TABLES ", give assembly CFI directives, or have "
                    "the JIT keep frame pointers. A .debug_frame serves only while it is "
                    "uncompressed and in the file itself",
                .without_names = MAP_OR_MISREAD},
    {"Node", "@(node|nodejs|libnode.so*)",
     .without_table = "V8 has none in some stubs, and no flag changes that. Self time is right",
     .without_names = "Use `xagent record`, or the flags that `xagent doctor node` gives",
     .without_lines = "All of its time is shown at its first line. For the line being run, record "
                      "`node --perf-prof`",
     .language = "JavaScript"},
    {"Java", "@(java|libjvm.so)",
     .without_table =
         "Java needs -XX:+PreserveFramePointer, which `xagent record` adds from Java 9 on. "
         "Some of the JVM's stubs have none even then",
     .without_names =
         "Java 17 and later write the names at a normal exit, under `xagent record` or "
         "with the flags that `xagent doctor java` gives. While it runs, use `jcmd PID "
         "Compiler.perfmap`",
     .language = "Java"},
    {"Go", .function = "runtime.",
     .without_table = "Go has none in some assembly and where it switches stacks, and no flag "
                      "changes that. Self time is right",
     .without_names = "Go generates no code, so a frame was misread where it switches stacks",
     .without_symbols = "Go's own table covers only Go code. For the C code, build without "
                        "-ldflags='-s -w' and do not strip the file"},
    {"Python", "@(python|python[0-9]*|libpython[0-9]*)",
     .without_table =
         "Run Python without -X perf and PYTHONPERFSUPPORT, whose trampolines have none",
     .without_names =
         "It comes from a JIT, such as Numba's or Python's own. Have that write a perf "
         "map, or turn it off",
     .language = "Python"},
    {"Ruby", "@(ruby|ruby[0-9]*|libruby[-.0-9]*)", .hides_script = true,
     .without_table = "If YJIT is on, run Ruby 3.3 or later with --yjit-perf. " IN_EXTENSION,
     .without_names = "Run Ruby 3.3 or later with --yjit-perf"},
    {"PHP", "@(php|php[0-9]*|php-fpm*|php-cgi*|libphp*)", .hides_script = true,
     .without_table = "If PHP's JIT is on, try opcache.jit=off. " IN_EXTENSION,
     .without_names = "Run PHP with opcache.jit_debug=16, which writes a perf map"},
    {"Perl", "@(perl|perl5*|libperl.so*)", .hides_script = true, .without_table = IN_EXTENSION,
     .without_names = MAP_OR_MISREAD},
    {"Lua", "@(lua|lua[0-9]*|luajit*|liblua[-.0-9]*|libluajit*)", .hides_script = true,
     .without_table = "LuaJIT's traces have none; try -joff. " IN_EXTENSION,
     .without_names = "LuaJIT writes a perf map only if built with LUAJIT_USE_PERFTOOLS"},
};

static uint8_t runtime_of_file(const char *name) {
    for (size_t i = 0; name != NULL && i < COUNT_OF(runtimes); i++)
        if (runtimes[i].modules != NULL && fnmatch(runtimes[i].modules, name, FNM_EXTMATCH) == 0)
            return (uint8_t)i;
    return NATIVE;
}

static uint8_t runtime_of_function(const char *name) {
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        const char *start = runtimes[i].function;
        if (start != NULL && strncmp(name, start, strlen(start)) == 0)
            return (uint8_t)i;
    }
    return NATIVE;
}

/* For each stack, that of its innermost frame that has one. The caller frees it. */
static uint8_t *runtimes_by_stack(const struct profile *profile) {
    uint8_t *by_module = memory_zeroed(profile->modules.count, sizeof *by_module);
    for (size_t i = 0; i < profile->modules.count; i++)
        by_module[i] = runtime_of_file(profile->modules.items[i].name);
    uint8_t *by_stack = memory_zeroed(profile->stacks.count, sizeof *by_stack);
    for (uint32_t i = PROFILE_EMPTY_STACK + 1; i < profile->stacks.count; i++) {
        const struct profile_location *location = profile_stack_location(profile, i);
        uint32_t function = location->frames[location->frame_count - 1].function;
        by_stack[i] = by_module[location->module];
        if (by_stack[i] == NATIVE)
            by_stack[i] = runtime_of_function(profile->functions.items[function].name);
        if (by_stack[i] == NATIVE)
            by_stack[i] = by_stack[profile->stacks.items[i].parent];
    }
    free(by_module);
    return by_stack;
}

/* A cut stack may hold no frame of its runtime, but others of its process do. The caller frees it.
 */
static uint8_t *runtimes_by_process(const struct profile *profile) {
    uint8_t *by_stack = runtimes_by_stack(profile);
    uint8_t *by_process = memory_zeroed(profile->processes.count, sizeof *by_process);
    for (size_t i = 0; i < profile->processes.count; i++)
        by_process[i] = runtime_of_file(profile->processes.items[i].name);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        uint32_t process = profile->threads.items[sample->thread].process;
        if (by_process[process] == NATIVE)
            by_process[process] = by_stack[sample->stack];
    }
    free(by_stack);
    return by_process;
}

static size_t heaviest(const uint64_t weights[COUNT_OF(runtimes)]) {
    size_t most = NATIVE;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        most = weights[i] > weights[most] ? i : most;
    return most;
}

const char *runtime_remedy_for_no_table(const struct profile *profile) {
    uint64_t counts[COUNT_OF(runtimes)] = {0};
    uint8_t *by_process = runtimes_by_process(profile);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        if (profile->stacks.items[sample->stack].stop == FORMAT_STOP_NO_TABLE)
            counts[by_process[profile->threads.items[sample->thread].process]] += sample->count;
    }
    free(by_process);
    size_t most = heaviest(counts);
    /* Go is known only by the names of its functions. */
    return most == NATIVE && !profile->has_code_names ? "`xagent report` says what to do"
                                                      : runtimes[most].without_table;
}

const struct runtime *runtime_of_process(const struct profile *profile, uint32_t process) {
    uint8_t *by_process = runtimes_by_process(profile);
    const struct runtime *runtime = &runtimes[by_process[process]];
    free(by_process);
    return runtime;
}

const char *runtime_remedy_for_stripped(const struct profile *profile,
                                        const struct profile_module *module) {
    bool is_program = (module->flags & FORMAT_MODULE_IS_PROGRAM) != 0;
    return is_program ? runtime_of_process(profile, module->process)->without_symbols : NULL;
}

const struct runtime *runtime_of_program(const char *file_name) {
    return &runtimes[runtime_of_file(file_name)];
}

const struct runtime *runtime_hiding_script(const struct profile *profile) {
    uint64_t weights[COUNT_OF(runtimes)] = {0};
    uint8_t *by_stack = runtimes_by_stack(profile);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        if (runtimes[by_stack[sample->stack]].hides_script)
            weights[by_stack[sample->stack]] += sample->weight;
    }
    free(by_stack);
    size_t most = heaviest(weights);
    return &runtimes[units_percent(weights[most], profile->total) >= NOTABLE_PERCENT ? most
                                                                                     : NATIVE];
}
