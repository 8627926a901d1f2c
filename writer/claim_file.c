/* Every process that writes a recording holds a shared flock on it. That is how a later run tells
 * a finished file, which it may move aside, from a live one. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "writer/writer.h"

enum { MAX_ATTEMPTS = 100, MEMORY_DEVICE_MAJOR = 1, NULL_MINOR = 3, FULL_MINOR = 7 };

static bool is_discarding_device(const struct stat *status) {
    return S_ISCHR(status->st_mode) && major(status->st_rdev) == MEMORY_DEVICE_MAJOR &&
           (minor(status->st_rdev) == NULL_MINOR || minor(status->st_rdev) == FULL_MINOR);
}

/* /dev/stdout and its like are links, which root could rename. */
static bool is_link_to_descriptor(const char *path) {
    char target[32] = "";
    return readlink(path, target, sizeof target - 1) > 0 &&
           (strncmp(target, "/proc/self/fd/", 14) == 0 || strncmp(target, "fd/", 3) == 0 ||
            strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0);
}

/* Returns whether the path is free now. */
static bool move_aside(const char *path) {
    char old_path[PATH_MAX + sizeof ".old"];
    snprintf(old_path, sizeof old_path, "%s.old", path);
    int existing = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_live = existing < 0 ? errno == EACCES
                                : flock(existing, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_live)
        unlink(old_path); /* ext4 writes a file out when it is renamed over another */
    bool is_free = !is_live && (rename(path, old_path) == 0 || errno == ENOENT);
    if (existing >= 0)
        close(existing);
    return is_free;
}

static int create(const char *path, mode_t mode) {
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return -errno;
    struct stat opened;
    struct stat named;
    bool was_taken = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (was_taken || fstat(fd, &opened) != 0 || lstat(path, &named) != 0 ||
        named.st_ino != opened.st_ino) {
        close(fd); /* another run moved it aside before it was locked */
        return -EEXIST;
    }
    if ((opened.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) != mode)
        fchmod(fd, mode); /* the umask took some away */
    return fd;
}

/* NAME.xag becomes NAME-PID.xag. */
static bool add_pid_to_name(char *path, pid_t pid) {
    size_t length = strlen(path);
    bool has_suffix = length >= 4 && strcmp(path + length - 4, ".xag") == 0;
    size_t stem = has_suffix ? length - 4 : length;
    int added = snprintf(path + stem, PATH_MAX - stem, "-%d%s", pid, has_suffix ? ".xag" : "");
    return (size_t)added < PATH_MAX - stem;
}

int writer_claim_file(char *path, mode_t mode, pid_t pid) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        int fd = create(path, mode);
        struct stat status;
        if (fd != -EEXIST)
            return fd;
        if (lstat(path, &status) != 0)
            continue;
        if (is_discarding_device(&status)) {
            fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
            return fd >= 0 ? fd : -errno;
        }
        if (S_ISDIR(status.st_mode))
            return -EISDIR;
        if (S_ISLNK(status.st_mode) ? is_link_to_descriptor(path) : !S_ISREG(status.st_mode))
            return -ENXIO;
        if (!move_aside(path) && !add_pid_to_name(path, pid))
            return -ENAMETOOLONG;
    }
    return -EEXIST;
}
