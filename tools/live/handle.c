#include "tools/live/handle.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/piece_name.h"
#include "tools/base/map.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/live/writers.h"
#include "tools/reader/first_writer.h"

enum { ATTEMPTS = 10, PAUSE_US = 50000 };

static char *folder_of(const char *path) {
    size_t length = (size_t)(text_base_name(path) - path);
    return length > 0 ? memory_format("%.*s", (int)length, path) : memory_copy_string(".");
}

/* With `has_fields`, %p and its like stand for anything. */
static char *pattern_for(const char *name, bool has_fields) {
    char *pattern = memory_zeroed(strlen(name) + 1, 2);
    for (char *end = pattern; *name != '\0'; name++) {
        if (has_fields && name[0] == '%' && name[1] != '\0' && *++name != '%') {
            *end++ = '*';
            continue;
        }
        if (strchr("*?[\\", *name) != NULL) {
            *end++ = '\\';
        }
        *end++ = *name;
    }
    return pattern;
}

/* "app.xag" for "app.000007.xag"; NULL for a name that is no piece's. The caller frees it. */
static char *name_before_rotation(const char *name) {
    struct piece_name piece = piece_name_parse(name, strlen(name));
    return piece.number > 0 ? memory_format("%.*s" PIECE_NAME_SUFFIX, (int)piece.stem_length, name)
                            : NULL;
}

/* A piece that is being written stands for the pieces to come. A number without padding may as
 * well be a pid. */
static void take_file(struct handle *handle, const char *path) {
    const char *name = text_base_name(path);
    bool is_piece = piece_name_parse(name, strlen(name)).is_padded && writers_are_there(path);
    char *whole = is_piece ? name_before_rotation(name) : NULL;
    handle->folder = folder_of(path);
    handle->name = pattern_for(whole != NULL ? whole : name, false);
    free(whole);
}

static bool is_same_file(const char *one, const char *other) {
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct search {
    struct handle *handle;
    pid_t pid;
    bool takes_run;
};

/* The process may see other mounts than we do, and the file may have lost its name. */
static bool take_descriptor(void *context, const char *link) {
    const struct search *search = context;
    char target[PATH_MAX] = "";
    if (!writers_is_recording(link) || !writers_are_there(link) ||
        readlink(link, target, sizeof(target) - 1) < 0) {
        return false;
    }
    char *inside = memory_format("/proc/%d/root%s", search->pid, target);
    take_file(search->handle, is_same_file(link, target)   ? target
                              : is_same_file(link, inside) ? inside
                                                           : link);
    free(inside);
    struct first_writer writer;
    if (search->takes_run && first_writer_find(link, &writer)) {
        search->handle->run = writer.run;
    }
    return true;
}

/* `xagent record` holds no file if the agent creates them, and nor does a script around it. The
 * nearest generation that writes decides. Returns how many recordings it writes, up to 2. */
static int search_descendants(struct handle *handle, pid_t root) {
    struct process_list processes = writers_list_processes();
    struct map depths = {0};
    map_set(&depths, (uint64_t)root, 0, 0);
    int found = 0;
    for (size_t depth = 0, known = 0; found == 0 && depths.count > known; depth++) {
        known = depths.count;
        for (size_t index = 0; index < processes.count && found < 2; index++) {
            const struct process_entry *process = &processes.items[index];
            struct handle own = {0};
            if (map_find(&depths, (uint64_t)process->parent, 0) != depth) {
                continue;
            }
            map_intern(&depths, (uint64_t)process->pid, 0, depth + 1);
            if (writers_visit_files(process->pid, take_descriptor,
                                    &(struct search){&own, process->pid, true}) <= 0) {
                continue;
            }
            if (found == 0) {
                *handle = own;
                found = 1;
            } else {
                found += own.run != handle->run;
                handle_free(&own);
            }
        }
    }
    map_free(&depths);
    free(processes.items);
    return found;
}

/* The pid may be that of a command which the shell has only just started. */
static int search_patiently(struct handle *handle, pid_t pid) {
    int found = 0;
    for (int attempt = 0; attempt < ATTEMPTS && found == 0; attempt++) {
        usleep(attempt > 0 ? PAUSE_US : 0);
        found = writers_visit_files(pid, take_descriptor, &(struct search){handle, pid, false});
        found = found != 0 ? found : search_descendants(handle, pid);
    }
    return found;
}

static bool resolve_pid(struct handle *handle, const char *text) {
    unsigned long number = strtoul(text, NULL, 10);
    int found = search_patiently(handle, number <= INT_MAX ? (pid_t)number : 0);
    if (found < 0) {
        return message_error("cannot look into process %s: %s", text,
                             errno == ENOENT ? "there is no such process"
                                             : "it is another user's; run this as that user");
    }
    if (found > 1) {
        return message_error("the descendants of process %s write several recordings; name the "
                             "one that you mean",
                             text);
    }
    return found > 0 ||
           message_error("process %s writes no recording; start it with the agent preloaded, and "
                         "with XAGENT_PAUSED=1 if it should wait for `xagent start`",
                         text);
}

static struct handle_files list_files(struct handle *handle, bool only_live) {
    struct handle_files files = {0};
    struct dirent **entries = NULL;
    int count = scandir(handle->folder, &entries, NULL, versionsort);
    for (int index = 0; index < count; index++) {
        char *path = handle_path(handle, entries[index]->d_name);
        if (handle_match(handle, entries[index]->d_name) == HANDLE_YES &&
            (!only_live || (writers_are_there(path) && writers_is_recording(path)))) {
            *ARRAY_APPEND(files) = path;
        } else {
            free(path);
        }
        free(entries[index]);
    }
    free(entries);
    return files;
}

/* A writer may be between two pieces. */
struct handle_files handle_list_live(struct handle *handle) {
    struct handle_files files = list_files(handle, true);
    if (files.count == 0) {
        usleep(PAUSE_US);
        files = list_files(handle, true);
    }
    return files;
}

static bool has_files(struct handle *handle) {
    struct handle_files files = list_files(handle, false);
    bool has_any = files.count > 0;
    handle_files_free(&files);
    return has_any;
}

bool handle_resolve(struct handle *handle, const char *text) {
    *handle = (struct handle){0};
    if (text[0] != '\0' && text[strspn(text, "0123456789")] == '\0') {
        return resolve_pid(handle, text);
    }
    struct stat status;
    if (stat(text, &status) != 0) {
        int error = errno;
        handle->folder = folder_of(text);
        handle->name = pattern_for(text_base_name(text), true);
        return has_files(handle) || message_error("%s: %s", text, strerror(error));
    }
    if (access(text, R_OK) != 0) {
        return message_error("%s: %s", text, strerror(errno));
    }
    if (S_ISDIR(status.st_mode)) {
        handle->folder = memory_copy_string(text);
        handle->name = memory_copy_string("*" PIECE_NAME_SUFFIX);
        return has_files(handle) || message_error("the folder %s holds no recording (*.xag)", text);
    }
    /* A writer creates its file a moment before it writes. */
    bool is_empty = S_ISREG(status.st_mode) && status.st_size == 0;
    take_file(handle, text);
    return is_empty || writers_is_recording(text) ||
           message_error("%s: this is not a recording", text);
}

void handle_await(struct handle *handle, const char *output, pid_t recorder) {
    *handle = (struct handle){folder_of(output), .recorder = recorder, .earliest = time(NULL) - 2};
}

static bool matches_name(const char *pattern, const char *name) {
    char *whole = name_before_rotation(name);
    bool matches = fnmatch(pattern, name, FNM_PERIOD) == 0;
    if (!matches && whole != NULL) {
        matches = fnmatch(pattern, whole, FNM_PERIOD) == 0;
        whole[strlen(whole) - strlen(PIECE_NAME_SUFFIX)] = '\0'; /* -o need not end in it */
        matches |=
            !text_ends_with(pattern, PIECE_NAME_SUFFIX) && fnmatch(pattern, whole, FNM_PERIOD) == 0;
    }
    free(whole);
    return matches;
}

static enum handle_match match_run(struct handle *handle, const char *path) {
    struct stat status;
    struct first_writer writer;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mtime < handle->earliest) {
        return HANDLE_NO;
    }
    if (!writers_is_recording(path) || !first_writer_find(path, &writer)) {
        return status.st_mtime + 2 >= time(NULL) && status.st_size == 0 ? HANDLE_NOT_YET_KNOWN
                                                                        : HANDLE_NO;
    }
    if (handle->run == 0 && writer.parent_pid == (uint64_t)handle->recorder) {
        handle->run = writer.run;
    }
    return handle->run == 0            ? HANDLE_NOT_YET_KNOWN
           : writer.run == handle->run ? HANDLE_YES
                                       : HANDLE_NO;
}

enum handle_match handle_match(struct handle *handle, const char *name) {
    if (handle->name != NULL && matches_name(handle->name, name)) {
        return HANDLE_YES;
    }
    if (handle->run == 0 && handle->recorder == 0) {
        return HANDLE_NO;
    }
    char *path = handle_path(handle, name);
    enum handle_match match = match_run(handle, path);
    free(path);
    return match;
}

char *handle_path(const struct handle *handle, const char *name) {
    if (strcmp(handle->folder, ".") == 0) {
        return memory_copy_string(name);
    }
    return memory_format("%s%s%s", handle->folder, text_ends_with(handle->folder, "/") ? "" : "/",
                         name);
}

void handle_files_free(struct handle_files *files) {
    for (size_t index = 0; index < files->count; index++) {
        free(files->items[index]);
    }
    free(files->items);
}

void handle_free(struct handle *handle) {
    free(handle->folder);
    free(handle->name);
}
