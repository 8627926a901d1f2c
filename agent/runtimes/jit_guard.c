#include "agent/runtimes/jit_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/shared/jit_flags.h"
#include "agent/shared/string_buffer.h"

#define OF_HOST(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))

extern void java_launcher_since_9(void) OF_HOST("JLI_PreprocessArg");
extern void node_start(void) OF_HOST("_ZN4node5StartEiPPc");
extern void node_since_16_14(void) OF_HOST("node_api_create_syntax_error");
extern void node_since_18_18(void) OF_HOST("node_api_create_external_string_latin1");
extern void v8_set_flags(const char *flags) OF_HOST("_ZN2v82V818SetFlagsFromStringEPKc");

enum { MAP_PATH_SIZE = 32, ARGUMENTS_SIZE = 2048 };

static char *find_flags(const char *variable, const char *flags) {
    const char *value = getenv(variable);
    return value != NULL ? strstr(value, flags) : NULL;
}

static void withdraw(char *flags, const char *reason) {
    memset(flags, ' ', strlen(JIT_NODE_FLAGS));
    NOTE_WARNING("Generated code gets no names, as ", reason, ".");
}

static bool can_write(const char *path) {
    return SYS(SYS_faccessat, AT_FDCWD, path, W_OK) == 0;
}

/* Node aborts if it cannot, and Java complains on stdout. */
static bool can_write_map(void) {
    char path[MAP_PATH_SIZE];
    struct string_buffer text = string_in(path, sizeof path);
    string_add(&text, "/tmp/perf-");
    string_add_number(&text, (uint64_t)SYS(SYS_getpid));
    string_add(&text, ".map");
    struct stat status;
    long result = SYS(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
    if (result == -ENOENT)
        return can_write("/tmp");
    return result == 0 && S_ISREG(status.st_mode) && status.st_uid == SYS(SYS_geteuid) &&
           can_write(path);
}

struct node_arguments {
    bool is_jitless;
    bool wants_log;
};

static struct node_arguments read_node_arguments(void) {
    struct node_arguments found = {.is_jitless =
                                       find_flags(JIT_NODE_VARIABLE, "--jitless") != NULL};
    char words[ARGUMENTS_SIZE] = {0};
    long fd = SYS(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return found;
    long size = SYS(SYS_read, fd, words, sizeof words - 1);
    SYS(SYS_close, fd);
    bool is_before_script = true;
    for (long at = (long)strlen(words) + 1; at < size; at += (long)strlen(words + at) + 1) {
        const char *word = words + at;
        is_before_script &= word[0] == '-';
        found.is_jitless |= strcmp(word, "--jitless") == 0;
        found.wants_log |=
            strcmp(word, "--prof") == 0 || (is_before_script && string_starts_with(word, "--log"));
    }
    return found;
}

/* NODE_OPTIONS takes none of these. */
static void set_v8_flags(bool wants_log) {
    /* V8 would run a copy of its builtins that the map does not name. Node 16 lacks the flag. */
    if (node_since_18_18 != NULL)
        v8_set_flags("--no-short-builtin-calls");
    /* With a map, it opens a log for each isolate in the working directory, and writes that to
     * stdout where it cannot. The name + stands for a temporary file; /dev/null would fail. */
    if (!wants_log)
        v8_set_flags("--logfile=+ --no-logfile-per-isolate");
}

static void guard_node(char *flags) {
    struct node_arguments arguments = read_node_arguments();
    if (node_since_16_14 == NULL || v8_set_flags == NULL)
        withdraw(flags, "a node before 16.14 may refuse the flags for them");
    else if (arguments.is_jitless)
        withdraw(flags, "node may refuse the flags for them with --jitless");
    else if (!can_write_map())
        withdraw(flags, "node cannot write /tmp/perf-PID.map");
    else
        set_v8_flags(arguments.wants_log);
}

/* Any program may start a JVM, so the flags that a parent had become the placeholder again. */
static void guard_java(char *flags) {
    bool takes_flags = java_launcher_since_9 != NULL && can_write_map();
    memcpy(flags, takes_flags ? JIT_JAVA_TOLERANT_FLAGS : JIT_JAVA_PLACEHOLDER,
           sizeof JIT_JAVA_PLACEHOLDER - 1);
    if (java_launcher_since_9 != NULL && !takes_flags)
        NOTE_WARNING("Generated code gets no names, as java cannot write /tmp/perf-PID.map.");
}

void jit_guard_start(void) {
    char *flags = node_start != NULL ? find_flags(JIT_NODE_VARIABLE, JIT_NODE_FLAGS) : NULL;
    if (flags != NULL)
        guard_node(flags);
    flags = find_flags(JIT_JAVA_VARIABLE, JIT_JAVA_PLACEHOLDER);
    if (flags == NULL)
        flags = find_flags(JIT_JAVA_VARIABLE, JIT_JAVA_TOLERANT_FLAGS);
    if (flags != NULL)
        guard_java(flags);
}
