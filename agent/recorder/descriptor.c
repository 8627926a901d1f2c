#include "agent/recorder/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/recorder/track.h"

/* Just past the usual limit, so that most hosts can never meet it, yet not so high that the
 * kernel's descriptor table grows large. */
enum { HIGH_DESCRIPTOR = 1024, SPARE_DESCRIPTORS = 16, FIRST_FREE_DESCRIPTOR = 3 };

static struct {
    _Atomic int fd;
    _Atomic unsigned mode;
    struct lock reopen_lock;
    char path[PATH_MAX];
} descriptor = {.fd = -1};

int descriptor_number(void) {
    return descriptor.fd;
}

char *descriptor_path(void) {
    return descriptor.path;
}

unsigned descriptor_mode(void) {
    return descriptor.mode;
}

static bool is_recording(int fd, struct stat *status) {
    return fd >= 0 && SYS(SYS_fstat, fd, status) == 0 &&
           status->st_dev == recording.session->device &&
           status->st_ino == recording.session->inode;
}

bool descriptor_is(int fd) {
    return fd == descriptor.fd && is_recording(fd, &(struct stat){0});
}

void descriptor_set_inheritable(bool is_inheritable) {
    if (descriptor_is(descriptor.fd))
        SYS(SYS_fcntl, descriptor.fd, F_SETFD, is_inheritable ? 0 : FD_CLOEXEC);
}

bool descriptor_is_reachable(void) {
    return SYS(SYS_geteuid) == SYS(SYS_getuid) &&
           SYS(SYS_faccessat, AT_FDCWD, descriptor.path, W_OK) == 0;
}

/* Returns a copy at a high number, or -errno. The limit is lifted only while no other
 * thread could see that. */
static int copy_high(int fd) {
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    struct rlimit lifted = {HIGH_DESCRIPTOR + SPARE_DESCRIPTORS, limit.rlim_max};
    bool is_lifted = track_is_alone() && limit.rlim_cur < lifted.rlim_cur &&
                     SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, &lifted, NULL) == 0;
    long copy = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (is_lifted)
        SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    long lowest = (long)MIN(limit.rlim_cur, HIGH_DESCRIPTOR);
    for (long step = 1; copy < 0 && lowest > FIRST_FREE_DESCRIPTOR; step *= 2) {
        lowest = MAX(lowest - step, FIRST_FREE_DESCRIPTOR);
        copy = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
    }
    return (int)copy;
}

int descriptor_adopt(int opened) {
    struct stat status = {0};
    if (opened < 0)
        return opened;
    SYS(SYS_fstat, opened, &status);
    int fd = descriptor.fd;
    bool has_place = fd != opened && descriptor_is(fd);
    if (!has_place || SYS(SYS_dup3, opened, fd, O_CLOEXEC) < 0) {
        if (has_place)
            SYS(SYS_close, fd);
        fd = copy_high(opened);
    }
    SYS(SYS_close, opened);
    descriptor.fd = MAX(fd, -1);
    recording.session->descriptor = (uint64_t)MAX(fd, 0);
    recording.session->device = status.st_dev;
    recording.session->inode = status.st_ino;
    descriptor.mode = status.st_mode;
    return MIN(fd, 0);
}

static int reopen(void) {
    int fd = (int)SYS(SYS_openat, AT_FDCWD, descriptor.path,
                      O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0 && !is_recording(fd, &(struct stat){0})) {
        SYS(SYS_close, fd);
        return -ESTALE;
    }
    if (fd >= 0)
        SYS(SYS_flock, fd, LOCK_SH | LOCK_NB);
    return fd;
}

void descriptor_move_away(void) {
    int old = descriptor.fd;
    if (!descriptor_is(old))
        return;
    descriptor.fd = MAX(copy_high(old), -1);
    recording.session->descriptor = (uint64_t)MAX(descriptor.fd, 0);
    SYS(SYS_close, old);
}

void descriptor_after_fork(void) {
    lock_release(&descriptor.reopen_lock);
}

void descriptor_inherit(void) {
    int fd = (int)recording.session->descriptor;
    if (fd > 0 && is_recording(fd, &(struct stat){0}))
        descriptor.fd = fd;
}

/* The wrappers keep the descriptor open, but a raw system call can still close it. */
static int find_again(struct stat *status) {
    if (!lock_wait(&descriptor.reopen_lock, &(struct deadline){0}))
        return -EBUSY;
    int error = is_recording(descriptor.fd, status) ? 0 : descriptor_adopt(reopen());
    lock_release(&descriptor.reopen_lock);
    return error != 0 || is_recording(descriptor.fd, status) ? error : -EBADF;
}

int descriptor_check(struct stat *status) {
    int error = is_recording(descriptor.fd, status) ? 0 : find_again(status);
    if (error == 0)
        descriptor.mode = status->st_mode;
    return error;
}
