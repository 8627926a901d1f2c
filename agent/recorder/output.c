#include "agent/recorder/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/base/lock.h"
#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/recorder/pieces.h"
#include "agent/shared/string_buffer.h"
#include "agent/thread.h"

/* Just past the usual limit, so that most hosts can never meet it, yet not so high that the
 * kernel's descriptor table grows large. */
enum { HIGH_DESCRIPTOR = 1024, SPARE_DESCRIPTORS = 16, FIRST_FREE_DESCRIPTOR = 3 };

/* F_SETSIG means nothing to a regular file, and all who inherited the descriptor share it. */
enum { WARNING_WAS_GIVEN = SIGXFSZ };

#define ROTATION_RETRY_NS (5 * NS_PER_SECOND)

static struct {
    _Atomic int fd;
    _Atomic unsigned orders;
    atomic_bool has_failed;
    bool has_written;
    bool is_new;
    struct lock reopen_lock;
    uint64_t piece; /* its number, with rotation */
    uint64_t next_piece;
    int64_t rotation_retry_ns;
    char base_path[PATH_MAX];
    char path[PATH_MAX];
} output = {.fd = -1};

int output_descriptor(void) {
    return output.fd;
}

const char *output_path(void) {
    return output.path;
}

bool output_is_new(void) {
    return output.is_new;
}

bool output_has_written(void) {
    return output.has_written;
}

bool output_has_failed(void) {
    return output.has_failed;
}

unsigned output_orders(void) {
    return output.orders;
}

static bool is_recording(int fd, struct stat *status) {
    return fd >= 0 && SYS(SYS_fstat, fd, status) == 0 && status->st_dev == agent.session.device &&
           status->st_ino == agent.session.inode;
}

bool output_owns(int fd) {
    return fd == output.fd && is_recording(fd, &(struct stat){0});
}

void output_set_inheritable(bool is_inheritable) {
    if (output_owns(output.fd))
        SYS(SYS_fcntl, output.fd, F_SETFD, is_inheritable ? 0 : FD_CLOEXEC);
}

bool output_is_reachable(void) {
    return SYS(SYS_geteuid) == SYS(SYS_getuid) &&
           SYS(SYS_faccessat, AT_FDCWD, output.path, W_OK) == 0;
}

/* Returns a copy at a high number, or -errno. The limit is lifted only while no other
 * thread could see that. */
static int copy_high(int fd) {
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    struct rlimit lifted = {HIGH_DESCRIPTOR + SPARE_DESCRIPTORS, limit.rlim_max};
    bool is_lifted = thread_is_alone() && limit.rlim_cur < lifted.rlim_cur &&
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

/* Takes over a descriptor that was just opened, in place of the current one. */
static int adopt(int opened) {
    struct stat status = {0};
    if (opened < 0)
        return opened;
    SYS(SYS_fstat, opened, &status);
    int fd = output.fd;
    bool has_place = fd != opened && output_owns(fd);
    if (!has_place || SYS(SYS_dup3, opened, fd, O_CLOEXEC) < 0) {
        if (has_place)
            SYS(SYS_close, fd);
        fd = copy_high(opened);
    }
    SYS(SYS_close, opened);
    output.fd = MAX(fd, -1);
    agent.session.descriptor = (uint64_t)MAX(fd, 0);
    agent.session.device = status.st_dev;
    agent.session.inode = status.st_ino;
    output.orders = status.st_mode & SESSION_MODE_ORDERS;
    return MIN(fd, 0);
}

static int reopen(void) {
    int fd = (int)SYS(SYS_openat, AT_FDCWD, output.path,
                      O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0 && !is_recording(fd, &(struct stat){0})) {
        SYS(SYS_close, fd);
        return -ESTALE;
    }
    if (fd >= 0)
        SYS(SYS_flock, fd, LOCK_SH | LOCK_NB);
    return fd;
}

static int open_piece(uint64_t first_allowed) {
    int fd = pieces_open(output.base_path, first_allowed, output.orders, &output.next_piece);
    if (fd >= 0 && output.piece == 0) {
        output.piece = output.next_piece;
        pieces_path(output.base_path, output.piece, output.path);
    }
    return fd;
}

static int create(void) {
    output.is_new = true;
    output.piece = 0;
    if (settings_rotate(&agent.settings))
        return adopt(open_piece(PIECES_NEW));
    int fd = writer_claim_file(output.path, agent.settings.file_mode, (pid_t)agent.process.pid);
    if (fd < 0)
        return fd;
    if (strcmp(output.path, output.base_path) != 0)
        NOTE_WARNING(output.base_path, " is still being written, or belongs to someone else. ",
                     "This recording is ", output.path, ".");
    if (!session_has_file_per_process(&agent.session))
        session_set_path(&agent.session, output.path);
    return adopt(fd);
}

static int join(void) {
    if (settings_rotate(&agent.settings) && adopt(open_piece(1)) == 0)
        return 0;
    if (output.fd < 0)
        return adopt(reopen());
    output_set_inheritable(false);
    output_refresh_orders();
    return 0;
}

/* After an exec, the file that this process wrote before may have the very name that it wants. */
static bool has_own_file_already(void) {
    struct stat named;
    return agent.session.handover.pid == agent.process.pid &&
           (settings_rotate(&agent.settings) ||
            (sys_stat(output.path, &named) == 0 && named.st_ino == agent.session.inode));
}

int output_open(enum output_origin origin) {
    bool is_per_process = session_has_file_per_process(&agent.session);
    output.is_new = false;
    output.has_written = false;
    lock_release(&output.reopen_lock);
    if (origin == OUTPUT_FORKED && (!is_per_process || sys_is_forbidden(SYS_openat)))
        return 0;
    struct session_names names = {agent.process.name, (int)agent.process.pid};
    bool fits = session_path(&agent.session, &names, output.base_path);
    memcpy(output.path, output.base_path, strlen(output.base_path) + 1);
    if (origin == OUTPUT_INHERITED && agent.session.descriptor > 0 &&
        is_recording((int)agent.session.descriptor, &(struct stat){0}))
        output.fd = (int)agent.session.descriptor;

    if (origin == OUTPUT_INHERITED && (!is_per_process || has_own_file_already()))
        return join();
    int error = fits ? create() : -ENAMETOOLONG;
    if (error == 0 || output.fd < 0)
        return error;
    output.is_new = false;
    NOTE_WARNING("A process could not create its own recording (", string_of_error(-error),
                 "), and writes to its parent's.");
    return 0;
}

void output_move_away(void) {
    int old = output.fd;
    if (!output_owns(old))
        return;
    output.fd = MAX(copy_high(old), -1);
    agent.session.descriptor = (uint64_t)MAX(output.fd, 0);
    SYS(SYS_close, old);
}

void output_fail(const char *cause) {
    if (atomic_exchange(&output.has_failed, true))
        return;
    if (output_owns(output.fd)) {
        if (SYS(SYS_fcntl, output.fd, F_GETSIG) == WARNING_WAS_GIVEN)
            return;
        SYS(SYS_fcntl, output.fd, F_SETSIG, WARNING_WAS_GIVEN);
    }
    PRINT("Recording has stopped, as ", output.path, " cannot be written: ", cause,
          ". What it holds can be read, and the program runs on.");
}

/* The wrappers keep the descriptor open, but a raw system call can still close it. */
static bool find_descriptor(struct stat *status) {
    if (is_recording(output.fd, status))
        return true;
    if (!lock_wait(&output.reopen_lock, &(struct patience){0}))
        return false;
    int error = is_recording(output.fd, status) ? 0 : adopt(reopen());
    lock_release(&output.reopen_lock);
    if (error != 0)
        output_fail(string_of_error(-error));
    return is_recording(output.fd, status);
}

void output_refresh_orders(void) {
    struct stat status;
    if (!output.has_failed && find_descriptor(&status))
        output.orders = status.st_mode & SESSION_MODE_ORDERS;
}

void output_write(const void *frame, size_t size) {
    struct stat status;
    if (output.has_failed || !find_descriptor(&status))
        return;
    output.orders = status.st_mode & SESSION_MODE_ORDERS;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    bool is_too_large = S_ISREG(status.st_mode) && (uint64_t)status.st_size + size > limit.rlim_cur;
    long written = is_too_large ? -EFBIG : sys_write_quietly(output.fd, frame, size);
    if (written != (long)size)
        output_fail(string_of_error(written < 0 ? (int)-written : ENOSPC));
    output.has_written = true;
}

bool output_piece_is_finished(void) {
    struct stat status;
    return settings_rotate(&agent.settings) && !output.has_failed &&
           sys_monotonic_ns() >= output.rotation_retry_ns && find_descriptor(&status) &&
           pieces_is_finished(output.base_path, output.piece, &status);
}

int output_open_next_piece(void) {
    output_refresh_orders();
    int fd = open_piece(output.piece + 1);
    if (fd >= 0)
        return fd;
    output.rotation_retry_ns = sys_monotonic_ns() + ROTATION_RETRY_NS;
    NOTE_WARNING("The next piece of ", output.base_path,
                 " cannot be created: ", string_of_error(-fd),
                 ". The current one grows until it can.");
    return -1;
}

void output_switch_to(int fd) {
    unsigned orders = output.orders;
    int error = adopt(fd);
    /* A piece that another run began knows nothing of the orders that this one was given. */
    if (error == 0 && output.orders != orders &&
        (output.orders == 0 || orders != agent.session.orders_seen)) {
        SYS(SYS_fchmod, output.fd, agent.settings.file_mode | orders);
        output.orders = orders;
    }
    output.piece = output.next_piece;
    output.has_written = false;
    pieces_path(output.base_path, output.piece, output.path);
    if (error != 0)
        output_fail(string_of_error(-error));
}
