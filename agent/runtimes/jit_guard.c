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

enum { MAP_PATH_SIZE = 32, READ_SIZE = 1024, WORD_SIZE = 64 };

static char *find_flags(const char *variable, const char *flags) {
    const char *value = getenv(variable);
    return value != NULL ? strstr(value, flags) : NULL;
}

/* Nested runs of `record` have each put in a copy. */
static void overwrite_flags(const char *variable, const char *flags, const char *replacement) {
    size_t length = strlen(flags);
    for (char *at = find_flags(variable, flags); at != NULL; at = strstr(at + length, flags)) {
        if (replacement != NULL)
            memcpy(at, replacement, length);
        else
            memset(at, ' ', length);
    }
}

static void withdraw(const char *reason) {
    overwrite_flags(JIT_NODE_VARIABLE, JIT_NODE_FLAGS, NULL);
    NOTE_WARNING("Generated code gets no names, as ", reason, ".");
}

static void name_map(char path[MAP_PATH_SIZE]) {
    struct string_buffer text = string_in(path, MAP_PATH_SIZE);
    string_add(&text, "/tmp/perf-");
    string_add_number(&text, (uint64_t)SYS(SYS_getpid));
    string_add(&text, ".map");
}

static bool can_write(const char *path) {
    return SYS(SYS_faccessat, AT_FDCWD, path, W_OK) == 0;
}

/* Node aborts if it cannot, and Java complains on stdout. */
static bool can_write_map(void) {
    char path[MAP_PATH_SIZE];
    name_map(path);
    struct stat status;
    long result = SYS(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
    if (result == -ENOENT)
        return can_write("/tmp");
    return result == 0 && S_ISREG(status.st_mode) && status.st_uid == SYS(SYS_geteuid) &&
           can_write(path);
}

/* What the user's own options ask of the runtime. */
struct options {
    bool is_jitless;
    bool wants_log;
    bool wants_map;
    bool may_take_value; /* the previous word */
    bool is_past_script;
};

typedef void word_reader(struct options *options, const char *word);

/* Gives `read_word` the start of each argument, with - for _ as V8 reads it. */
static void read_arguments(struct options *options, word_reader *read_word) {
    long fd = SYS(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    char bytes[READ_SIZE] = {0};
    char word[WORD_SIZE];
    size_t length = 0;
    bool is_program = true;
    for (long size; (size = SYS(SYS_read, fd, bytes, sizeof bytes)) > 0;) {
        for (long i = 0; i < size; i++) {
            if (bytes[i] == '\0') {
                word[length] = '\0';
                if (!is_program)
                    read_word(options, word);
                is_program = false;
                length = 0;
            } else if (length < sizeof word - 1) {
                word[length++] = (char)(bytes[i] == '_' ? '-' : bytes[i]);
            }
        }
    }
    SYS(SYS_close, fd);
}

/* Which options take a value differs by version. So a word that may be a value is not taken for
 * the script: at worst, a file stays that nobody asked for. */
static void read_node_word(struct options *options, const char *word) {
    bool is_option = word[0] == '-';
    const char *name = word + strspn(word, "-");
    options->is_past_script |= is_option ? *name == '\0' : !options->may_take_value;
    options->may_take_value = is_option && strchr(word, '=') == NULL;
    if (!is_option || options->is_past_script)
        return;
    options->is_jitless |= strcmp(name, "jitless") == 0;
    options->wants_map |= string_starts_with(name, "perf-basic-prof");
    options->wants_log |= strcmp(name, "prof") == 0 || strcmp(name, "prof-cpp") == 0 ||
                          string_starts_with(name, "log");
}

static void read_java_word(struct options *options, const char *word) {
    options->wants_map |= strstr(word, JIT_JAVA_MAP_FLAG) != NULL;
}

/* Takes _ for -. */
static size_t count_flags(const char *variable, const char *flags) {
    size_t count = 0;
    for (const char *at = getenv(variable); at != NULL && *at != '\0'; at++) {
        size_t i = 0;
        while (flags[i] != '\0' && (at[i] == '_' ? '-' : at[i]) == flags[i])
            i++;
        count += flags[i] == '\0';
    }
    return count;
}

static void note_own_map(void) {
    char path[MAP_PATH_SIZE];
    name_map(path);
    NOTE_INFO(path, JIT_OWN_MAP_NOTE);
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

static void guard_node(void) {
    bool has_flags = find_flags(JIT_NODE_VARIABLE, JIT_NODE_FLAGS) != NULL;
    struct options options = {.is_jitless = find_flags(JIT_NODE_VARIABLE, "--jitless") != NULL,
                              .wants_map = count_flags(JIT_NODE_VARIABLE, JIT_NODE_MAP_FLAG) >
                                           (has_flags ? 1U : 0U)};
    read_arguments(&options, read_node_word);
    if (options.wants_map)
        note_own_map();
    if (!has_flags)
        return;
    if (node_since_16_14 == NULL || v8_set_flags == NULL)
        withdraw("a node before 16.14 may refuse the flags for them");
    else if (options.is_jitless)
        withdraw("node may refuse the flags for them with --jitless");
    else if (!can_write_map())
        withdraw("node cannot write /tmp/perf-PID.map");
    else
        set_v8_flags(options.wants_log);
}

static void guard_java(void) {
    struct options options = {.wants_map =
                                  find_flags(JIT_JAVA_VARIABLE, JIT_JAVA_MAP_FLAG) != NULL ||
                                  find_flags("JDK_JAVA_OPTIONS", JIT_JAVA_MAP_FLAG) != NULL ||
                                  find_flags("_JAVA_OPTIONS", JIT_JAVA_MAP_FLAG) != NULL};
    read_arguments(&options, read_java_word);
    if (options.wants_map)
        note_own_map();
    if (find_flags(JIT_JAVA_VARIABLE, JIT_JAVA_PLACEHOLDER) == NULL)
        return;
    if (can_write_map())
        overwrite_flags(JIT_JAVA_VARIABLE, JIT_JAVA_PLACEHOLDER, JIT_JAVA_TOLERANT_FLAGS);
    else
        NOTE_WARNING("Generated code gets no names, as java cannot write /tmp/perf-PID.map.");
}

void jit_guard_start(void) {
    if (node_start != NULL)
        guard_node();
    /* Any program may start a JVM, so the flags that a parent had become the placeholder again. */
    overwrite_flags(JIT_JAVA_VARIABLE, JIT_JAVA_TOLERANT_FLAGS, JIT_JAVA_PLACEHOLDER);
    if (java_launcher_since_9 != NULL)
        guard_java();
}
