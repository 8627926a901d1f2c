#include "agent/recorder/destination.h"

#include <errno.h>
#include <string.h>

#include "agent/base/notes.h"
#include "agent/recorder/claim_file.h"
#include "agent/recorder/descriptor.h"
#include "agent/recorder/output.h"
#include "agent/recorder/recording.h"
#include "agent/recorder/rotation.h"
#include "agent/shared/string_buffer.h"

static bool is_new;

bool destination_is_new(void) {
    return is_new;
}

static int create(const char *wanted_path) {
    if (settings_rotate(recording.settings))
        return rotation_begin(wanted_path, true);
    char *path = descriptor_path();
    int fd = claim_file(path, recording.settings->file_mode, (pid_t)recording.process.pid);
    if (fd < 0)
        return fd;
    if (strlen(path) != strlen(wanted_path))
        NOTE_WARNING(wanted_path, " is still being written, or belongs to someone else. ",
                     "This recording is ", path, ".");
    if (!session_has_file_per_process(recording.session))
        session_set_path(recording.session, path);
    return descriptor_adopt(fd);
}

static int join(const char *path) {
    if (settings_rotate(recording.settings) && rotation_begin(path, false) == 0)
        return 0;
    descriptor_set_inheritable(false);
    return descriptor_check(&(struct stat){0});
}

/* After an exec, the file that this process wrote before may have the very name that it wants. */
static bool has_own_file_already(const char *path) {
    struct stat named = {0};
    return recording.session->handover.pid == recording.process.pid &&
           (settings_rotate(recording.settings) ||
            (sys_stat(path, &named) == 0 && named.st_ino == recording.session->inode));
}

int destination_open(enum destination_origin origin) {
    bool is_per_process = session_has_file_per_process(recording.session);
    is_new = false;
    output_begin_file();
    descriptor_after_fork();
    if (origin == DESTINATION_FORKED && (!is_per_process || sys_is_forbidden(SYS_openat)))
        return 0;
    char path[PATH_MAX];
    struct session_names names = {recording.process.name, (int)recording.process.pid};
    bool fits = session_path(recording.session, &names, path);
    memcpy(descriptor_path(), path, strlen(path) + 1);
    if (origin == DESTINATION_INHERITED) {
        descriptor_inherit();
        if (!is_per_process || has_own_file_already(path))
            return join(path);
    }
    int error = fits ? create(path) : -ENAMETOOLONG;
    is_new = error == 0;
    if (error == 0 || descriptor_number() < 0)
        return error;
    NOTE_WARNING("A process could not create its own recording (", string_of_error(-error),
                 "), and writes to its parent's.");
    return 0;
}
