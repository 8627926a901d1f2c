/* `xagent start` and `xagent stop`. A request is a change of the recording's mode bits, so the
 * kernel lets only its owner make one, and no signal disturbs the program. */
#include <errno.h>
#include <string.h>

#include "agent/shared/piece_name.h"
#include "agent/shared/session.h"
#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/live/handle.h"

/* The owner's bit is the lowest, as older agents watch no other. */
static mode_t next_count(mode_t mode) {
    static const mode_t counts[] = {0100, 0010, 0110, 0001, 0101, 0011, 0111};
    for (size_t i = 0; i + 1 < COUNT_OF(counts); i++)
        if ((mode & SESSION_MODE_COUNT) == counts[i])
            return counts[i + 1];
    return counts[0];
}

static bool refuse(const char *path, const char *reason) {
    return message_error("cannot make the request of %s: %s", path, reason);
}

/* Sets `*request` unless it is set already. */
static bool make_request(const char *path, bool stops, mode_t *request) {
    struct stat status;
    if (stat(path, &status) != 0)
        return refuse(path, strerror(errno));
    if (*request == 0)
        *request = next_count(status.st_mode) | (stops ? SESSION_MODE_STOPPED : 0);
    mode_t mode = (status.st_mode & ALLPERMS & ~SESSION_MODE_REQUESTS) | *request;
    if (chmod(path, mode) != 0)
        return refuse(path, errno == EPERM ? "only the recording's owner may" : strerror(errno));
    return (stat(path, &status) == 0 && (status.st_mode & ALLPERMS) == mode) ||
           refuse(path, "its file system keeps no modes");
}

static bool are_pieces_of_one(const char *path, const char *other) {
    struct piece_name piece = piece_name_parse(path, strlen(path));
    return piece.is_padded &&
           piece_name_parse(other, strlen(other)).stem_length == piece.stem_length &&
           strncmp(path, other, piece.stem_length) == 0;
}

/* An idle process still watches an older piece. All get the bits of the newest, so that it finds
 * the same request when it moves on. */
static bool make_requests(const struct handle_files *files, bool stops) {
    bool is_made = true;
    mode_t request = 0;
    for (size_t i = files->count; i-- > 0;) {
        if (i + 1 < files->count && !are_pieces_of_one(files->items[i], files->items[i + 1]))
            request = 0;
        is_made &= make_request(files->items[i], stops, &request);
    }
    return is_made;
}

static bool are_same(const struct handle_files *one, const struct handle_files *other) {
    for (size_t i = 0; i < one->count && i < other->count; i++)
        if (strcmp(one->items[i], other->items[i]) != 0)
            return false;
    return one->count == other->count;
}

/* A process that has moved on to a new piece meanwhile may have missed the request. */
static bool request_of_all(struct handle *handle, const char *target, bool stops) {
    struct handle_files files = handle_list_live(handle);
    bool is_made = files.count > 0
                       ? make_requests(&files, stops)
                       : message_error("%s: no process is writing this recording any more", target);
    struct handle_files later = is_made ? handle_list_live(handle) : (struct handle_files){0};
    is_made = is_made && (are_same(&files, &later) || make_requests(&later, stops));
    handle_files_free(&later);
    handle_files_free(&files);
    return is_made;
}

static int run(int argc, char **argv, bool stops) {
    const struct cli_usage usage = {
        .operands = "PID|FILE|FOLDER",
        .description = stops ? "Stops sampling in all running processes that write this recording. "
                               "Each obeys when it next runs."
                             : "Starts sampling in all running processes that write this "
                               "recording. Each obeys when it next runs.",
        .options = (const struct cli_option[]){{0}},
        .epilogue = HANDLE_HELP,
        .examples = stops ? "  xagent stop 4711\n  xagent stop /var/log/profiles\n"
                          : "  xagent record --paused -o app.xag -- ./app &\n  xagent start $!\n",
        .least_operands = 1,
        .most_operands = 1,
    };
    const char *target = cli_parse(argc, argv, &usage).items[0];
    struct handle handle;
    bool is_made = handle_resolve(&handle, target) && request_of_all(&handle, target, stops);
    if (is_made)
        message_note("each process of that recording %s sampling when it next runs",
                     stops ? "stops" : "starts");
    handle_free(&handle);
    return is_made ? STATUS_DONE : STATUS_FAILED;
}

int command_start(int argc, char **argv) {
    return run(argc, argv, false);
}

int command_stop(int argc, char **argv) {
    return run(argc, argv, true);
}
