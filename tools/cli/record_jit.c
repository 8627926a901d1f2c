#include "tools/cli/record_jit.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/shared/jit_flags.h"
#include "tools/base/message.h"
#include "tools/base/units.h"
#include "tools/reader/pack.h"
#include "tools/symbols/paths.h"

#define MAP_PREFIX "/tmp/perf-"

enum { MAP_HEAD_SIZE = 64 << 10 };
/* File times follow the kernel's tick. */
static const uint64_t TICK_NS = UINT64_C(20000000);

static const struct jit_runtime {
    const char *name;
    const char *variable;
    const char *flags;
    const char *map_flag;
    const char *map_labels[2]; /* one of them is near the start of each of its maps */
} runtimes[RECORD_JIT_RUNTIMES] = {
    {"node", JIT_NODE_VARIABLE, JIT_NODE_FLAGS, JIT_NODE_MAP_FLAG, {" Builtin:", " JS:"}},
    {"java",
     JIT_JAVA_VARIABLE,
     JIT_JAVA_PLACEHOLDER,
     JIT_JAVA_MAP_FLAG,
     {" Interpreter\n", " java.lang."}},
};

struct perf_map {
    const char *path;
    uint64_t pid;
    uint64_t created_ns;
    size_t runtime;
    bool is_of_run;
    bool is_in_use;
    bool is_asked_for;
};

struct perf_maps {
    ARRAY(struct perf_map) list;
};

static uint64_t nanoseconds(int64_t seconds, int64_t fraction) {
    return (uint64_t)seconds * UNITS_NS_PER_SECOND + (uint64_t)fraction;
}

void record_jit_add_flags(struct record_jit *jit) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *jit = (struct record_jit){.has_flags = true, .start_ns = nanoseconds(now.tv_sec, now.tv_nsec)};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        const struct jit_runtime *runtime = &runtimes[i];
        const char *own = getenv(runtime->variable);
        jit->user_wants_maps[i] = own != NULL && strstr(own, runtime->map_flag) != NULL;
        /* The last of two flags wins, so the user's own come last. */
        char *value = own != NULL ? memory_format("%s %s", runtime->flags, own)
                                  : memory_copy_string(runtime->flags);
        setenv(runtime->variable, value, 1);
        free(value);
    }
}

/* False for the map of another runtime, which someone else has asked for. */
static bool find_writer(struct perf_map *map) {
    static char head[MAP_HEAD_SIZE];
    struct stat status;
    const char *problem;
    int fd = path_open_regular(map->path, &status, &problem);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, head, sizeof head - 1);
    close(fd);
    head[size > 0 ? size : 0] = '\0';
    for (map->runtime = 0; map->runtime < COUNT_OF(runtimes); map->runtime++)
        for (size_t i = 0; i < COUNT_OF(runtimes->map_labels); i++)
            if (strstr(head, runtimes[map->runtime].map_labels[i]) != NULL)
                return true;
    return false;
}

static void add_if_new(struct perf_maps *maps, const char *path, uint64_t start_ns) {
    struct statx status;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        !S_ISREG(status.stx_mode))
        return;
    struct statx_timestamp time =
        (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : status.stx_mtime;
    char *end;
    struct perf_map map = {.path = path,
                           .pid = strtoull(path + strlen(MAP_PREFIX), &end, 10),
                           .created_ns = nanoseconds(time.tv_sec, time.tv_nsec)};
    if (strcmp(end, ".map") == 0 && map.created_ns + TICK_NS >= start_ns && find_writer(&map))
        *ARRAY_APPEND(maps->list) = map;
}

static bool was_written_by(const struct perf_map *map, const struct profile_process *process) {
    return process->pid == map->pid && map->created_ns + TICK_NS >= process->start_real_ns &&
           (process->end_real_ns == 0 || map->created_ns <= process->end_real_ns + TICK_NS);
}

static bool is_noted_as_asked_for(const struct perf_map *map, const struct profile *profile) {
    char *note = memory_format("%s" JIT_OWN_MAP_NOTE, map->path);
    bool is_noted = false;
    for (size_t i = 0; i < profile->notes.count; i++)
        is_noted |= strcmp(profile->notes.items[i].text, note) == 0;
    free(note);
    return is_noted;
}

/* Marks the maps of the file's processes, and packs their names. */
static bool keep_names(const char *file, struct perf_maps *maps, bool is_packed) {
    struct profile profile;
    if (!profile_load(&profile, &file, 1,
                      &(struct load_options){.skip_symbols = true, .all_events = true}))
        return false;
    bool has_maps = false;
    for (size_t i = 0; i < maps->list.count; i++) {
        struct perf_map *map = &maps->list.items[i];
        map->is_asked_for |= is_noted_as_asked_for(map, &profile);
        for (size_t j = 0; j < profile.processes.count; j++) {
            const struct profile_process *process = &profile.processes.items[j];
            if (!was_written_by(map, process))
                continue;
            has_maps = map->is_of_run = true;
            map->is_in_use |= process->unfinished && kill((pid_t)map->pid, 0) == 0;
        }
    }
    profile_free(&profile);
    return !has_maps || is_packed ||
           pack_recording(file, NULL, &(struct load_options){.only_generated_code = true});
}

static void tell(const struct perf_maps *maps) {
    bool is_told[COUNT_OF(runtimes)] = {false};
    for (size_t i = 0; i < maps->list.count; i++) {
        const struct perf_map *map = &maps->list.items[i];
        const struct jit_runtime *runtime = &runtimes[map->runtime];
        if (!map->is_of_run)
            continue;
        if (!is_told[map->runtime])
            message_error(
                "%s got flags in %s that name its functions; --no-jit-flags leaves them out",
                runtime->name, runtime->variable);
        is_told[map->runtime] = true;
        if (map->is_in_use)
            message_error("%s stays, as its process is still running", map->path);
    }
}

bool record_jit_finish(const struct record_jit *jit, const struct string_list *files,
                       bool are_packed, bool is_quiet) {
    if (!jit->has_flags)
        return true;
    glob_t found = {0};
    struct perf_maps maps = {0};
    glob(MAP_PREFIX "[0-9]*.map", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_if_new(&maps, found.gl_pathv[i], jit->start_ns);
    bool is_kept = true;
    for (size_t i = 0; maps.list.count > 0 && i < files->count; i++)
        is_kept &= keep_names(files->items[i], &maps, are_packed);
    for (size_t i = 0; is_kept && i < maps.list.count; i++) {
        const struct perf_map *map = &maps.list.items[i];
        if (map->is_of_run && !map->is_in_use && !map->is_asked_for &&
            !jit->user_wants_maps[map->runtime])
            unlink(map->path);
    }
    if (!is_quiet)
        tell(&maps);
    free(maps.list.items);
    globfree(&found);
    return is_kept;
}
