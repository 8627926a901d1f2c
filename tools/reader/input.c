#include "tools/reader/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/text.h"

enum { BLOCK_SIZE = 64 << 10, WRITER_WAIT_MS = 1000 };

static bool cannot_read(const char *path) {
    return message_error("cannot read %s: %s", path, strerror(errno));
}

bool input_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A folder's files are those of the first row that fits any. */
static const char *const folder_patterns[][6] = {
    {"*.xag"},
    {"*.folded", "*.collapsed"},
    {"*.pb.gz", "*.pb", "*.pprof", "*.pprof.gz", "*.prof"},
    {"*.perf", "*.script", "*perf*.txt"},
};

static void list_entry(const char *folder, const char *name, struct arena *arena,
                       struct string_list *paths) {
    char *path = memory_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
    struct stat status;
    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size == 0)) {
        message_warning("%s is left out: it is %s", path,
                        S_ISREG(status.st_mode) ? "empty" : "not a regular file");
    } else {
        *ARRAY_APPEND(*paths) = arena_copy(arena, path, strlen(path));
    }
    free(path);
}

bool input_list_folder(const char *folder, struct arena *arena, struct string_list *paths) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) {
        return cannot_read(folder);
    }
    size_t before = paths->count;
    bool fits = false;
    for (size_t row = 0; row < COUNT_OF(folder_patterns) && !fits; row++) {
        for (int index = 0; index < count; index++) {
            if (text_matches_any(entries[index]->d_name, folder_patterns[row], FNM_PERIOD)) {
                list_entry(folder, entries[index]->d_name, arena, paths);
                fits = true;
            }
        }
    }
    for (int index = 0; index < count; index++) {
        free(entries[index]);
    }
    free(entries);
    return paths->count > before ||
           message_error("the folder %s holds no recording (*.xag) and no folded text (*.folded), "
                         "pprof file (*.pb.gz, *.pprof) or perf script text (*.perf)",
                         folder);
}

static int open_scratch_file(void) {
    const char *folder = getenv("TMPDIR");
    char *path = memory_format("%s/xagent-XXXXXX", folder != NULL && *folder ? folder : "/tmp");
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) {
        unlink(path);
    }
    free(path);
    return descriptor;
}

static bool copy_to_end(int source, int target) {
    char block[BLOCK_SIZE];
    struct pollfd readable = {.fd = source, .events = POLLIN};
    /* Until a writer comes, a named pipe reads as empty. */
    poll(&readable, 1, WRITER_WAIT_MS);
    for (;;) {
        ssize_t size = read(source, block, sizeof(block));
        if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&readable, 1, -1);
        } else if (size <= 0) {
            return size == 0;
        } else if (write(target, block, (size_t)size) != size) {
            errno = ENOSPC;
            return false;
        }
    }
}

/* A recording is read twice, and searched after damage, so a pipe is copied to a file. */
static bool replace_with_copy(struct input *input, struct stat *status) {
    int source = input->descriptor;
    input->descriptor = open_scratch_file();
    input->is_copy = true;
    bool copied = input->descriptor >= 0 && copy_to_end(source, input->descriptor) &&
                  fstat(input->descriptor, status) == 0;
    if (!copied) {
        message_error("cannot copy the pipe %s to a temporary file: %s. Set TMPDIR to a folder "
                      "with room",
                      input->path, strerror(errno));
    }
    close(source);
    return copied;
}

static int open_without_waiting(const char *path) {
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

bool input_open(struct input *input, const char *path) {
    bool is_stdin = strcmp(path, "-") == 0;
    *input = (struct input){.path = is_stdin ? "standard input" : path, .descriptor = -1};
    struct stat status;
    if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0) {
        return cannot_read(input->path);
    }
    bool is_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (!is_pipe && !S_ISREG(status.st_mode)) {
        return message_error("%s is a %s, not a recording", input->path,
                             S_ISDIR(status.st_mode) ? "folder" : "device");
    }
    input->descriptor = is_stdin ? dup(STDIN_FILENO) : open_without_waiting(path);
    input->is_copy = is_stdin;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0) {
        return cannot_read(input->path);
    }
    if (is_pipe && !replace_with_copy(input, &status)) {
        return false;
    }
    if (status.st_size == 0) {
        return message_error(is_pipe ? "%s is an empty pipe: nothing was written to it"
                                     : "%s is empty: nothing has been recorded in it",
                             input->path);
    }
    input->size = (uint64_t)status.st_size;
    input->inode = status.st_ino;
    return true;
}

bool input_duplicate(struct input *input, const struct input *original) {
    *input = *original;
    if (original->descriptor < 0) {
        return true;
    }
    input->descriptor = fcntl(original->descriptor, F_DUPFD_CLOEXEC, 0);
    return input->descriptor >= 0 || cannot_read(input->path);
}

void input_put_aside(struct input *input) {
    if (!input->is_copy) {
        input_close(input);
    }
}

bool input_take_up(struct input *input) {
    if (input->descriptor >= 0) {
        return true;
    }
    struct stat status;
    input->descriptor = open_without_waiting(input->path);
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0) {
        return cannot_read(input->path);
    }
    return status.st_ino == input->inode ||
           message_error("%s was replaced while it was being read; try again", input->path);
}

bool input_measure(struct input *input) {
    struct stat status;
    if (fstat(input->descriptor, &status) != 0) {
        return cannot_read(input->path);
    }
    if ((uint64_t)status.st_size < input->size) {
        return message_error("%s has shrunk while it was being read; try again", input->path);
    }
    input->size = (uint64_t)status.st_size;
    return true;
}

void input_close(struct input *input) {
    if (input->descriptor >= 0) {
        close(input->descriptor);
        input->descriptor = -1;
    }
}
