/* Every process that writes a recording holds a shared flock on it. That is how a later run tells
 * a finished file, which it may move aside, from a live one. */
#include "agent/recorder/claim_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>

#include "agent/base/sys.h"
#include "agent/shared/string_buffer.h"

#define SUFFIX ".xag"
#define OLD_SUFFIX ".old"

/* As stat gives them: the major number times 256, plus the minor. */
enum { NULL_DEVICE = 0x103, FULL_DEVICE = 0x107 };
enum { MAX_ATTEMPTS = 100 };

static long stat_link(const char *path, struct stat *status) {
    return SYS(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static bool is_discarding_device(const struct stat *status) {
    return S_ISCHR(status->st_mode) &&
           (status->st_rdev == NULL_DEVICE || status->st_rdev == FULL_DEVICE);
}

/* /dev/stdout and its like are links, which root could rename. */
static bool is_link_to_descriptor(const char *path) {
    char target[32] = "";
    return SYS(SYS_readlinkat, AT_FDCWD, path, target, sizeof target - 1) > 0 &&
           (string_starts_with(target, "/proc/self/fd/") || string_starts_with(target, "fd/") ||
            string_starts_with(path, "/dev/fd/") || string_starts_with(path, "/proc/"));
}

/* Returns whether the path is free now. */
static bool move_aside(const char *path) {
    char old_path[PATH_MAX + sizeof OLD_SUFFIX];
    struct string_buffer text = STRING_IN(old_path);
    string_add(&text, path);
    string_add(&text, OLD_SUFFIX);
    long existing = SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_live = existing < 0 ? existing == -EACCES
                                : SYS(SYS_flock, existing, LOCK_EX | LOCK_NB) == -EWOULDBLOCK;
    long error = -EBUSY;
    if (!is_live) {
        /* ext4 writes a file out when it is renamed over another. */
        SYS(SYS_unlinkat, AT_FDCWD, old_path, 0);
        error = SYS(SYS_renameat, AT_FDCWD, path, AT_FDCWD, old_path);
    }
    if (existing >= 0)
        SYS(SYS_close, existing);
    return error == 0 || error == -ENOENT;
}

static int create(const char *path, mode_t mode) {
    int fd = (int)SYS(SYS_openat, AT_FDCWD, path,
                      O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return fd;
    struct stat opened = {0};
    struct stat named = {0};
    bool was_taken = SYS(SYS_flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
    if (was_taken || SYS(SYS_fstat, fd, &opened) != 0 || stat_link(path, &named) != 0 ||
        named.st_ino != opened.st_ino) {
        SYS(SYS_close, fd); /* another run moved it aside before it was locked */
        return -EEXIST;
    }
    if ((opened.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) != mode)
        SYS(SYS_fchmod, fd, mode); /* the umask took some away */
    return fd;
}

/* NAME.xag becomes NAME-PID.xag. */
static bool add_pid_to_name(char *path, pid_t pid) {
    const char *suffix = string_ends_with(path, SUFFIX) ? SUFFIX : "";
    size_t stem = strlen(path) - strlen(suffix);
    struct string_buffer text = string_in(path + stem, PATH_MAX - stem);
    string_add(&text, "-");
    string_add_number(&text, (uint64_t)pid);
    string_add(&text, suffix);
    return !text.is_cut;
}

int claim_file(char *path, mode_t mode, pid_t pid) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        int fd = create(path, mode);
        struct stat status = {0};
        if (fd != -EEXIST)
            return fd;
        long error = stat_link(path, &status);
        if (error == -ENOENT)
            continue;
        if (error != 0)
            return (int)error;
        if (is_discarding_device(&status))
            return (int)SYS(SYS_openat, AT_FDCWD, path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
        if (S_ISDIR(status.st_mode))
            return -EISDIR;
        if (S_ISLNK(status.st_mode) ? is_link_to_descriptor(path) : !S_ISREG(status.st_mode))
            return -ENXIO;
        if (!move_aside(path) && !add_pid_to_name(path, pid))
            return -ENAMETOOLONG;
    }
    return -EEXIST;
}
