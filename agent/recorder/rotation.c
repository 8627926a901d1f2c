#include "agent/recorder/rotation.h"

#include <string.h>

#include "agent/base/notes.h"
#include "agent/recorder/descriptor.h"
#include "agent/recorder/output.h"
#include "agent/recorder/pieces.h"
#include "agent/recorder/recording.h"
#include "agent/recorder/requests.h"
#include "agent/shared/string_buffer.h"

#define RETRY_NS (5 * NS_PER_SECOND)

static struct {
    uint64_t piece;
    uint64_t next_piece;
    uint64_t interval; /* of the real-time clock, when the piece was opened */
    int64_t retry_ns;
    char base_path[PATH_MAX];
} rotation;

static int open_piece(uint64_t first_allowed) {
    return pieces_open(rotation.base_path, first_allowed, requests_latest(), &rotation.next_piece);
}

static int adopt_piece(int fd) {
    rotation.interval = pieces_current_interval();
    rotation.piece = rotation.next_piece;
    pieces_path(rotation.base_path, rotation.piece, descriptor_path());
    return descriptor_adopt(fd);
}

int rotation_begin(const char *base_path, bool starts_new_piece) {
    memcpy(rotation.base_path, base_path, strlen(base_path) + 1);
    rotation.piece = 0;
    int fd = open_piece(starts_new_piece ? PIECES_NEW : 1);
    return fd >= 0 ? adopt_piece(fd) : fd;
}

uint64_t rotation_piece(void) {
    return rotation.piece;
}

void rotation_postpone(int64_t time_ns) {
    rotation.retry_ns = sys_monotonic_ns() + time_ns;
}

/* The file's own time is not enough: a write that lands just after the end would renew it. */
bool rotation_is_due(void) {
    struct stat status;
    return settings_rotate(recording.settings) && output_check(&status) &&
           (sys_monotonic_ns() >= rotation.retry_ns || status.st_nlink == 0) &&
           (pieces_current_interval() > rotation.interval ||
            pieces_is_finished(rotation.base_path, rotation.piece, &status));
}

int rotation_open_next(void) {
    requests_refresh();
    int fd = open_piece(rotation.piece + 1);
    if (fd >= 0)
        return fd;
    struct stat status;
    if (output_check(&status) && status.st_nlink == 0) {
        /* Notes are repeated in each epoch, so this one reaches the next piece, if any comes. */
        NOTE_WARNING("Samples are missing: they went to a piece of ", rotation.base_path,
                     " that had been deleted, while no new one could be created.");
        output_warn_of_deletion("until its folder can be written again");
        return -1;
    }
    rotation_postpone(RETRY_NS);
    NOTE_WARNING("The next piece of ", rotation.base_path,
                 " cannot be created: ", string_of_error(-fd),
                 ". The current one grows until it can.");
    return -1;
}

void rotation_switch_to(int fd) {
    unsigned requests = requests_latest();
    int error = adopt_piece(fd);
    output_begin_file();
    if (error == 0)
        requests_carry_over(requests);
    else
        output_fail(string_of_error(-error));
}
