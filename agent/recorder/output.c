#include "agent/recorder/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/recorder/descriptor.h"
#include "agent/recorder/recording.h"
#include "agent/shared/string_buffer.h"

/* F_SETSIG means nothing to a regular file, and all who inherited the descriptor share it. */
enum { FAILURE_WAS_TOLD = SIGXFSZ, DELETION_WAS_TOLD = SIGPIPE };

static struct {
    atomic_bool has_failed;
    atomic_bool knows_of_deletion;
    bool has_written;
} output;

bool output_has_written(void) {
    return output.has_written;
}

void output_begin_file(void) {
    output.has_written = false;
    output.knows_of_deletion = false;
}

bool output_has_failed(void) {
    return output.has_failed;
}

static bool is_first_to_tell(int mark) {
    int fd = descriptor_number();
    if (!descriptor_is(fd))
        return true;
    long told = SYS(SYS_fcntl, fd, F_GETSIG);
    if (told == mark || told == FAILURE_WAS_TOLD)
        return false;
    SYS(SYS_fcntl, fd, F_SETSIG, mark);
    return true;
}

void output_warn_of_deletion(const char *how_long) {
    if (atomic_exchange(&output.knows_of_deletion, true) || !is_first_to_tell(DELETION_WAS_TOLD))
        return;
    /* The first to notice is often rm itself, which has closed its stderr by then. */
    if (!PRINT(descriptor_path(), " was deleted while it was being written. Samples are lost ",
               how_long, "."))
        SYS(SYS_fcntl, descriptor_number(), F_SETSIG, 0);
}

void output_fail(const char *cause) {
    if (atomic_exchange(&output.has_failed, true) || !is_first_to_tell(FAILURE_WAS_TOLD))
        return;
    PRINT("Recording has stopped, as ", descriptor_path(), " cannot be written: ", cause,
          ". What it holds can be read, and the program runs on.");
}

bool output_check(struct stat *status) {
    if (output.has_failed)
        return false;
    int error = descriptor_check(status);
    if (error != 0)
        output_fail(string_of_error(-error));
    return error == 0;
}

void output_write(const void *frame, size_t size) {
    struct stat status;
    if (!output_check(&status))
        return;
    if (status.st_nlink == 0 && !settings_rotate(recording.settings))
        output_warn_of_deletion("for the rest of the run");
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    bool is_too_large = S_ISREG(status.st_mode) && (uint64_t)status.st_size + size > limit.rlim_cur;
    long written = is_too_large ? -EFBIG : sys_write_quietly(descriptor_number(), frame, size);
    if (written != (long)size)
        output_fail(string_of_error(written < 0 ? (int)-written : ENOSPC));
    output.has_written = true;
}
