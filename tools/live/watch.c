#include "tools/live/watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/piece_name.h"
#include "tools/live/writers.h"

/* A file's time is coarse, and a process may be between two descriptors of it. */
enum { SLACK_SECONDS = 2 };
enum { MOST_ROUNDS = 3 };

void watch_start(struct watch *watch, struct handle *handle, const struct load_options *options,
                 uint64_t span_ns) {
    *watch = (struct watch){.handle = handle, .options = *options, .span_ns = span_ns};
    tail_start(&watch->tail, options, span_ns);
}

static void add_file(struct watch *watch, const char *name) {
    char *path = handle_path(watch->handle, name);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        free(path);
        return;
    }
    *ARRAY_APPEND(watch->files) = (struct watched_file){
        path, status.st_ino, .modified = status.st_mtime, .is_live = writers_are_there(path)};
}

static int compare_files(const void *left, const void *right) {
    return strverscmp(((const struct watched_file *)left)->path,
                      ((const struct watched_file *)right)->path);
}

/* Returns whether it found new files. An entry is known by its inode too, as a new run may take the
 * name of an old one. */
static bool list_folder(struct watch *watch) {
    struct stat status;
    bool is_same = stat(watch->handle->folder, &status) == 0 &&
                   status.st_mtime + SLACK_SECONDS <= watch->listed;
    DIR *folder = is_same ? NULL : opendir(watch->handle->folder);
    if (folder == NULL) {
        return false;
    }
    struct intern_table entries = {0};
    size_t known = watch->entries.entries.count;
    size_t followed = watch->files.count;
    watch->listed = time(NULL);
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        char *key = memory_format("%ju %s", (uintmax_t)entry->d_ino, entry->d_name);
        bool is_new = intern_id(&watch->entries, key, strlen(key)) >= known;
        enum handle_match match = is_new ? handle_match(watch->handle, entry->d_name) : HANDLE_NO;
        if (match == HANDLE_YES) {
            add_file(watch, entry->d_name);
        }
        if (match == HANDLE_NOT_YET_KNOWN) {
            watch->listed = 0;
        } else {
            intern_string(&entries, key);
        }
        free(key);
    }
    closedir(folder);
    intern_free(&watch->entries);
    watch->entries = entries;
    if (watch->files.count > followed) {
        qsort(watch->files.items, watch->files.count, sizeof(struct watched_file), compare_files);
    }
    return watch->files.count > followed;
}

/* Returns -1 if the file is gone, or another has its name. */
static int open_file(const struct watched_file *file, struct stat *status) {
    int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, status) != 0 || status->st_ino != file->inode)) {
        close(fd);
        return -1;
    }
    return fd;
}

static void settle_event(struct watch *watch) {
    for (size_t index = watch->files.count; index-- > 0 && watch->tail.profile.event == NULL;) {
        struct stat status;
        int fd = open_file(&watch->files.items[index], &status);
        if (fd >= 0) {
            tail_survey(&watch->tail, fd, (uint64_t)status.st_size);
            close(fd);
        }
    }
}

/* Returns false if the file is gone. */
static bool read_file(struct watch *watch, struct watched_file *file) {
    struct stat status;
    int fd = open_file(file, &status);
    if (fd < 0) {
        return false;
    }
    if ((uint64_t)status.st_size > file->size) {
        file->size = (uint64_t)status.st_size;
        file->modified = status.st_mtime;
        tail_read(&watch->tail, &file->place, fd, file->size);
    }
    close(fd);
    file->is_live = writers_are_there(file->path);
    return true;
}

static bool is_recent(const struct watch *watch, const struct watched_file *file, time_t newest) {
    time_t span = (time_t)(watch->span_ns / UNITS_NS_PER_SECOND);
    return file->is_live || file->modified + span + SLACK_SECONDS >= newest;
}

/* A sleep may have begun in any earlier piece, and so may the peak lie there. */
static bool is_needed(const struct watch *watch, const struct watched_file *file, time_t newest) {
    const struct event_type *type = &watch->tail.profile.event_type;
    return is_recent(watch, file, newest) ||
           ((type->includes_sleep || type->view == EVENT_VIEW_PEAK) &&
            piece_name_parse(file->path, strlen(file->path)).is_padded);
}

static void read_files(struct watch *watch) {
    time_t newest = 0;
    for (size_t index = 0; index < watch->files.count; index++) {
        newest = MAX(newest, watch->files.items[index].modified);
    }
    size_t kept = 0;
    watch->is_live = false;
    for (size_t index = 0; index < watch->files.count; index++) {
        struct watched_file file = watch->files.items[index];
        if ((file.size > 0 || is_needed(watch, &file, newest)) && read_file(watch, &file) &&
            is_recent(watch, &file, newest)) {
            watch->files.items[kept++] = file;
            watch->is_live |= file.is_live;
        } else {
            free(file.path);
        }
    }
    watch->files.count = kept;
}

static void forget_files(struct watch *watch) {
    for (size_t index = 0; index < watch->files.count; index++) {
        free(watch->files.items[index].path);
    }
    watch->files.count = 0;
    watch->listed = 0;
    intern_free(&watch->entries);
    watch->entries = (struct intern_table){0};
}

static void begin_anew(struct watch *watch) {
    forget_files(watch);
    tail_names_end_tail(&watch->names);
    tail_free(&watch->tail);
    tail_start(&watch->tail, &watch->options, watch->span_ns);
}

static void keep_event(struct watch *watch, const char *event) {
    char *copy = memory_copy_string(event);
    free(watch->event);
    watch->event = copy;
    watch->options.event = copy;
}

/* A writer may move on to a new piece meanwhile, and one file may tell which others belong. */
static void catch_up(struct watch *watch) {
    list_folder(watch);
    int rounds = 0;
    do {
        settle_event(watch);
        read_files(watch);
    } while (++rounds < MOST_ROUNDS && list_folder(watch));
}

void watch_refresh(struct watch *watch) {
    profile_free(&watch->window);
    catch_up(watch);
    if (watch->tail.profile.event != NULL && !tail_trim(&watch->tail)) {
        keep_event(watch, watch->tail.profile.event);
        begin_anew(watch);
        catch_up(watch);
        tail_trim(&watch->tail);
    }
    if (watch->tail.profile.event != NULL) {
        tail_window_build(&watch->window, &watch->tail, &watch->names, watch->is_live);
    }
}

void watch_switch_event(struct watch *watch, int step) {
    const struct string_list *events = &watch->window.events;
    for (size_t index = 0; events->count > 1 && index < events->count; index++) {
        if (events->items[index] == watch->window.event) {
            keep_event(watch,
                       events->items[(index + events->count + (size_t)step) % events->count]);
            begin_anew(watch);
            watch_refresh(watch);
            return;
        }
    }
}

const char *watch_warning(const struct watch *watch) {
    const struct profile *profile = &watch->tail.profile;
    const struct intern_table *symbols = &watch->names.warnings;
    if (watch->tail.is_damaged) {
        return "The recording is damaged, so samples may be missing.";
    }
    for (size_t index = profile->notes.count; index-- > 0;) {
        if (profile->notes.items[index].is_warning) {
            return profile->notes.items[index].text;
        }
    }
    return symbols->entries.count > 0 ? symbols->entries.items[symbols->entries.count - 1].text
                                      : NULL;
}

void watch_free(struct watch *watch) {
    forget_files(watch);
    free(watch->files.items);
    profile_free(&watch->window);
    tail_names_free(&watch->names);
    tail_free(&watch->tail);
    free(watch->event);
}
