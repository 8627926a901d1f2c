#include "tools/base/output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/text.h"

static char temporary[PATH_MAX];

static void remove_temporary(void) {
    if (temporary[0] != '\0') {
        unlink(temporary);
        temporary[0] = '\0';
    }
}

static void remove_and_die(int number) {
    remove_temporary();
    raise(number);
}

static void arrange_removal(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    static bool arranged;
    if (arranged) {
        return;
    }
    arranged = true;
    atexit(remove_temporary);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t index = 0; index < COUNT_OF(fatal); index++) {
        struct sigaction action;
        if (sigaction(fatal[index], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action = (struct sigaction){.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND};
            sigaction(fatal[index], &action, NULL);
        }
    }
}

static bool is_stdout(const char *path) {
    return path == NULL || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static FILE *open_temporary(const char *target, mode_t mode) {
    arrange_removal();
    int folder_size = (int)(text_base_name(target) - target);
    snprintf(temporary, sizeof(temporary), "%.*s.xagent-XXXXXX", folder_size, target);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0) {
        temporary[0] = '\0';
        return NULL;
    }
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w");
}

static mode_t default_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

bool output_open(struct output *output, const char *path) {
    *output = (struct output){.stream = stdout, .path = path};
    if (is_stdout(path)) {
        return true;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output->stream = fopen(path, "we");
    } else {
        char *resolved = realpath(path, NULL);
        output->target = resolved != NULL ? resolved : memory_copy_string(path);
        mode_t mode = exists ? status.st_mode & ACCESSPERMS : default_mode();
        output->stream = open_temporary(output->target, mode);
    }
    if (output->stream == NULL) {
        message_error("cannot write %s: %s", path, strerror(errno));
        free(output->target);
        return false;
    }
    return true;
}

bool output_close(struct output *output, bool keep) {
    if (output->stream == stdout) {
        return keep; /* main checks stdout once, for every command */
    }
    bool written = fflush(output->stream) == 0 && !ferror(output->stream);
    written = fclose(output->stream) == 0 && written;
    if (written && keep && output->target != NULL) {
        written = rename(temporary, output->target) == 0;
    }
    if (!written) {
        message_error("cannot write %s: %s", output->path, strerror(errno));
    }
    remove_temporary();
    free(output->target);
    return written && keep;
}

bool output_would_overwrite(const char *path, const char *input) {
    struct stat written;
    struct stat source;
    return (is_stdout(path) ? fstat(STDOUT_FILENO, &written) : stat(path, &written)) == 0 &&
           (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &source) : stat(input, &source)) == 0 &&
           S_ISREG(source.st_mode) && written.st_dev == source.st_dev &&
           written.st_ino == source.st_ino;
}

bool output_spares(const char *path, const char *const *inputs, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (output_would_overwrite(path, inputs[index])) {
            return message_error("the output would overwrite the input %s; choose another name",
                                 inputs[index]);
        }
    }
    return true;
}
