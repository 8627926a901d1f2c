#include "agent/recorder/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "agent/base/notes.h"
#include "agent/base/sys.h"
#include "agent/recorder/descriptor.h"
#include "agent/shared/string_buffer.h"

/* F_SETSIG means nothing to a regular file, and all who inherited the descriptor share it. */
enum { WARNING_WAS_GIVEN = SIGXFSZ };

static struct {
    atomic_bool has_failed;
    bool has_written;
} output;

bool output_has_written(void) {
    return output.has_written;
}

void output_begin_file(void) {
    output.has_written = false;
}

bool output_has_failed(void) {
    return output.has_failed;
}

void output_fail(const char *cause) {
    if (atomic_exchange(&output.has_failed, true))
        return;
    int fd = descriptor_number();
    if (descriptor_is(fd)) {
        if (SYS(SYS_fcntl, fd, F_GETSIG) == WARNING_WAS_GIVEN)
            return;
        SYS(SYS_fcntl, fd, F_SETSIG, WARNING_WAS_GIVEN);
    }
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
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    bool is_too_large = S_ISREG(status.st_mode) && (uint64_t)status.st_size + size > limit.rlim_cur;
    long written = is_too_large ? -EFBIG : sys_write_quietly(descriptor_number(), frame, size);
    if (written != (long)size)
        output_fail(string_of_error(written < 0 ? (int)-written : ENOSPC));
    output.has_written = true;
}
