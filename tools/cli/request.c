/* `xagent start` and `xagent stop`. A request is a change of the recording's mode bits, so the
 * kernel lets only its owner make one, and no signal disturbs the program. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/shared/session.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/reader/chunks.h"

/* A process may be writing huge files of its own, so this reads no further than a chunk reaches. */
static bool starts_with_chunk(int fd, uint64_t size) {
    struct chunk_reader reader;
    struct chunk chunk;
    chunk_reader_start(&reader, fd, MIN(size, (uint64_t)2 * FORMAT_MAX_CHUNK_SIZE));
    bool is_first = chunk_reader_next(&reader, &chunk) && reader.damaged_bytes == 0;
    chunk_reader_free(&reader);
    return is_first || reader.newer_version != 0;
}

/* Returns -1, with errno set, for anything but a recording that some process is writing. */
static int open_live_recording(int folder, const char *path) {
    struct stat status;
    if (fstatat(folder, path, &status, 0) != 0)
        return -1;
    errno = EINVAL;
    int fd = S_ISREG(status.st_mode) ? openat(folder, path, O_RDONLY | O_NONBLOCK) : -1;
    if (fd < 0)
        return -1;
    bool is_recording = starts_with_chunk(fd, (uint64_t)status.st_size);
    if (is_recording && flock(fd, LOCK_EX | LOCK_NB) != 0)
        return fd;
    close(fd);
    errno = is_recording ? ESRCH : EINVAL;
    return -1;
}

static bool is_open_for_writing(int folder, const char *name) {
    struct stat link;
    return fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(link.st_mode) &&
           (link.st_mode & (S_IRUSR | S_IWUSR)) == S_IWUSR;
}

static int open_recording_of(const char *pid) {
    char *path = memory_format("/proc/%s/fd", pid);
    DIR *folder = opendir(path);
    free(path);
    if (folder == NULL) {
        message_error("cannot look into process %s: %s", pid,
                      errno == ENOENT ? "there is no such process"
                                      : "it is another user's; run this as that user");
        return -1;
    }
    int fd = -1;
    for (struct dirent *entry; fd < 0 && (entry = readdir(folder)) != NULL;)
        if (is_open_for_writing(dirfd(folder), entry->d_name))
            fd = open_live_recording(dirfd(folder), entry->d_name);
    closedir(folder);
    if (fd < 0)
        message_error("process %s writes no recording; start it with the agent preloaded, and with "
                      "XAGENT_PAUSED=1 if it should wait for this",
                      pid);
    return fd;
}

static int open_recording(const char *target) {
    if (target[0] != '\0' && target[strspn(target, "0123456789")] == '\0')
        return open_recording_of(target);
    int fd = open_live_recording(AT_FDCWD, target);
    if (fd < 0)
        message_error("%s: %s", target,
                      errno == ESRCH    ? "no process is writing this recording any more"
                      : errno == EINVAL ? "this is not a recording"
                                        : strerror(errno));
    return fd;
}

/* The owner's bit is the lowest, as older agents watch no other. */
static mode_t next_count(mode_t mode) {
    static const mode_t counts[] = {0100, 0010, 0110, 0001, 0101, 0011, 0111};
    for (size_t i = 0; i + 1 < COUNT_OF(counts); i++)
        if ((mode & SESSION_MODE_COUNT) == counts[i])
            return counts[i + 1];
    return counts[0];
}

static bool make_request(int fd, bool stops) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return message_error("cannot make the request: %s", strerror(errno));
    mode_t mode = (status.st_mode & ALLPERMS & ~SESSION_MODE_REQUESTS) |
                  next_count(status.st_mode) | (stops ? SESSION_MODE_STOPPED : 0);
    if (fchmod(fd, mode) != 0)
        return message_error("cannot make the request: %s",
                             errno == EPERM ? "only the recording's owner may" : strerror(errno));
    if (fstat(fd, &status) != 0 || (status.st_mode & ALLPERMS) != mode)
        return message_error("cannot make the request: the recording's file system keeps no modes");
    return true;
}

static int run(int argc, char **argv, bool stops) {
    const struct cli_usage usage = {
        .operands = "PID|FILE",
        .examples = stops ? "  xagent stop server.xag\n" : "  xagent start server.xag\n",
        .description = stops ? "Stops sampling in all running processes that write this recording, "
                               "or that of this process. Each obeys when it next runs."
                             : "Starts sampling in all running processes that write this "
                               "recording, or that of this process. Each obeys when it next runs.",
        .options = (const struct cli_option[]){{0}},
        .least_operands = 1,
        .most_operands = 1,
    };
    int fd = open_recording(cli_parse(argc, argv, &usage).items[0]);
    if (fd < 0)
        return STATUS_FAILED;
    bool is_made = make_request(fd, stops);
    if (is_made)
        message_error("each process of that recording %s sampling when it next runs",
                      stops ? "stops" : "starts");
    close(fd);
    return is_made ? STATUS_DONE : STATUS_FAILED;
}

int command_start(int argc, char **argv) {
    return run(argc, argv, false);
}

int command_stop(int argc, char **argv) {
    return run(argc, argv, true);
}
