#include "tools/live/writers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/reader/chunks.h"
#include "writer/format.h"

static int open_regular(const char *path, struct stat *status) {
    return stat(path, status) == 0 && S_ISREG(status->st_mode)
               ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
               : -1;
}

/* A process may be writing huge files of its own, so this reads no further than a chunk reaches. */
bool writers_is_recording(const char *path) {
    struct stat status;
    char magic[CHUNK_FRAME_MAGIC_SIZE];
    int fd = open_regular(path, &status);
    if (fd < 0) {
        return false;
    }
    bool is_recording = read(fd, magic, sizeof(magic)) == sizeof(magic) &&
                        memcmp(magic, CHUNK_FRAME_MAGIC, sizeof(magic)) == 0;
    if (is_recording) {
        struct chunk_reader reader;
        struct chunk chunk;
        chunk_reader_start(&reader, fd,
                           MIN((uint64_t)status.st_size, (uint64_t)2 * FORMAT_MAX_CHUNK_SIZE));
        is_recording = (chunk_reader_next(&reader, &chunk) && reader.damaged_bytes == 0) ||
                       reader.newer_version != 0;
        chunk_reader_free(&reader);
    }
    close(fd);
    return is_recording;
}

/* An empty file may be about to be locked by its creator, who must not find it taken. */
bool writers_are_there(const char *path) {
    struct stat status;
    int fd = open_regular(path, &status);
    if (fd < 0) {
        return false;
    }
    bool is_locked = status.st_size > 0 && flock(fd, LOCK_EX | LOCK_NB) != 0;
    close(fd);
    return is_locked;
}

static bool read_status(struct process_entry *process) {
    char *path = memory_format("/proc/%d/status", process->pid);
    FILE *file = fopen(path, "re");
    free(path);
    if (file == NULL) {
        return false;
    }
    char line[512];
    while (fgets(line, sizeof(line), file) != NULL) {
        const char *last = strrchr(line, '\t');
        if (strncmp(line, "PPid:\t", strlen("PPid:\t")) == 0) {
            process->parent = (pid_t)strtol(last, NULL, 10);
        } else if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0) {
            process->own_pid = (pid_t)strtol(last, NULL, 10);
        } else {
            sscanf(line, "Name:\t%63[^\n]", process->name);
        }
    }
    fclose(file);
    return true;
}

struct process_list writers_list_processes(void) {
    struct process_list list = {0};
    DIR *folder = opendir("/proc");
    if (folder == NULL) {
        return list;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct process_entry process = {.pid = pid, .own_pid = pid};
        if (pid > 0 && read_status(&process)) {
            *ARRAY_APPEND(list) = process;
        }
    }
    closedir(folder);
    return list;
}

static bool is_open_for_writing(int folder, const char *name) {
    struct stat link;
    return fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(link.st_mode) &&
           (link.st_mode & (S_IRUSR | S_IWUSR)) == S_IWUSR;
}

int writers_visit_files(pid_t pid, bool (*visit)(void *context, const char *path), void *context) {
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return -1;
    }
    bool is_done = false;
    for (const struct dirent *entry; !is_done && (entry = readdir(folder)) != NULL;) {
        snprintf(path, sizeof(path), "/proc/%d/fd/%s", pid, entry->d_name);
        is_done = is_open_for_writing(dirfd(folder), entry->d_name) && visit(context, path);
    }
    closedir(folder);
    return is_done;
}
