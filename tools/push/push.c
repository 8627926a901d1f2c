#include "tools/push/push.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/push/delivery.h"
#include "tools/push/sender.h"
#include "tools/push/stop.h"
#include "tools/reader/input.h"
#include "tools/symbols/paths.h"

#define DEFAULT_STATE_NAME ".xagent-push"
#define SCAN_SECONDS 0.5

struct pusher {
    struct sender sender;
    const struct push_options *options;
    const char *folder;
    const char *only; /* the name of the one file to send; NULL for all */
    struct state_file state;
    struct folder_listing listing;
    size_t results[SEND_RESULTS];
    /* The pieces that may pass later wait in a queue. */
    size_t queued; /* with those that were removed meanwhile */
    uint64_t last_turn;
    uint64_t failures; /* in a row */
    bool is_in_outage;
    double resume_seconds; /* by the monotonic clock */
};

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / UNITS_NS_PER_SECOND;
}

/* A limit on series may stop one piece and let the next through, unlike an outage. */
static bool is_outage(const struct http_answer *answer, enum send_result result) {
    return result == SEND_POSTPONED &&
           (answer->status != HTTP_STATUS_TOO_MANY || answer->retry_after_seconds > 0);
}

static enum send_result try_piece(struct pusher *pusher, struct piece *piece, uint64_t retries) {
    const struct push_supervisor *supervisor = pusher->options->supervisor;
    pusher->sender.most_retries = retries;
    enum send_result result = supervisor == NULL || supervisor->before_piece(piece)
                                  ? sender_send(&pusher->sender, piece)
                                  : SEND_UNFINISHED;
    if (result == SEND_REFUSED && pusher->sender.destination->refusals_are_final) {
        result = SEND_FAILED;
    }
    bool may_pass_later = result == SEND_POSTPONED || result == SEND_REFUSED;
    pusher->results[result]++;
    pusher->queued = pusher->queued + may_pass_later - (piece->turn > 0);
    piece->turn = may_pass_later ? ++pusher->last_turn : 0;
    piece->is_settled = result != SEND_UNFINISHED;
    piece->was_sent |= result == SEND_DONE || result == SEND_NOTHING_NEW;
    if (supervisor != NULL) {
        supervisor->after_piece(piece, result == SEND_DONE || result == SEND_NOTHING_NEW,
                                result == SEND_FAILED);
    }
    pusher->is_in_outage = is_outage(&pusher->sender.last_answer, result);
    if (may_pass_later) {
        pusher->resume_seconds =
            now_seconds() +
            delivery_backoff_seconds(&pusher->sender.last_answer, pusher->failures++);
    } else if (result == SEND_DONE) {
        pusher->failures = 0;
    }
    return result;
}

static bool scan(struct pusher *pusher) {
    if (!folder_scan(&pusher->listing, pusher->folder, pusher->only)) {
        return false;
    }
    state_file_forget_present(&pusher->state);
    for (size_t index = 0; index < pusher->listing.pieces.count; index++) {
        const char *name = text_base_name(pusher->listing.pieces.items[index].path);
        state_file_note_present(&pusher->state, pusher->sender.folder_hash, state_file_hash(name));
    }
    return true;
}

/* Tries the pieces that are new or have changed, until an outage. Returns false if it had to halt.
 */
static bool sweep(struct pusher *pusher) {
    pusher->is_in_outage = false;
    for (size_t index = 0; index < pusher->listing.pieces.count; index++) {
        struct piece *piece = &pusher->listing.pieces.items[index];
        if (piece->is_settled ||
            (pusher->only != NULL && strcmp(text_base_name(piece->path), pusher->only) != 0)) {
            continue;
        }
        /* One piece has waited for the server already. */
        uint64_t retries = pusher->failures == 0 ? pusher->options->most_retries : 0;
        enum send_result result = try_piece(pusher, piece, retries);
        if (result == SEND_HALTED || pusher->is_in_outage) {
            return result != SEND_HALTED;
        }
    }
    return true;
}

static struct piece *first_in_queue(const struct pusher *pusher) {
    struct piece *first = NULL;
    for (size_t index = 0; pusher->queued > 0 && index < pusher->listing.pieces.count; index++) {
        struct piece *piece = &pusher->listing.pieces.items[index];
        first = piece->turn > 0 && (first == NULL || piece->turn < first->turn) ? piece : first;
    }
    return first;
}

/* Ends at the first failure, whose piece goes to the back. So a server that is down gets few
 * requests, and no piece holds up the others for good. */
static bool revisit(struct pusher *pusher) {
    for (struct piece *piece; (piece = first_in_queue(pusher)) != NULL;) {
        if (try_piece(pusher, piece, 0) == SEND_HALTED) {
            return false;
        }
        if (piece->turn > 0) {
            break;
        }
    }
    return true;
}

static void warn_of_unsent(const struct pusher *pusher) {
    for (size_t index = 0; index < pusher->listing.pieces.count; index++) {
        const struct piece *piece = &pusher->listing.pieces.items[index];
        if (!piece->is_settled && piece->size > 0 && !pusher->listing.is_quiet) {
            message_warning("%s is still being written, so it is left for the next push. To send "
                            "a service's last piece, stop the service first",
                            piece->path);
        }
    }
}

/* The last round is for the piece that the service closed as it stopped. */
static bool watch(struct pusher *pusher) {
    do {
        bool is_waiting = pusher->failures > 0 && now_seconds() < pusher->resume_seconds;
        uint64_t last_turn = pusher->last_turn;
        if (!scan(pusher) || (!(is_waiting && pusher->is_in_outage) && !sweep(pusher))) {
            return false;
        }
        if (!is_waiting && pusher->last_turn == last_turn && !revisit(pusher)) {
            return false;
        }
    } while (stop_sleep(SCAN_SECONDS));
    if (!scan(pusher) || !sweep(pusher) || pusher->is_in_outage) {
        return false;
    }
    warn_of_unsent(pusher);
    return revisit(pusher);
}

static bool sweep_once(struct pusher *pusher) {
    if (!scan(pusher) || !sweep(pusher) || pusher->is_in_outage) {
        return false;
    }
    size_t old = pusher->results[SEND_NOTHING_NEW];
    size_t unfinished = pusher->results[SEND_UNFINISHED];
    if (old > 0) {
        printf("%zu recording%s had no samples that were not sent before\n", old, text_plural(old));
    }
    if (unfinished > 0 && pusher->only != NULL) {
        return message_error("%s is empty or still being written. Send it when its program has "
                             "ended, or record with --rotate-time and use --watch",
                             pusher->options->path);
    }
    if (unfinished > 0) {
        printf("%zu recording%s left for later: empty or still being written\n", unfinished,
               text_plural(unfinished));
    }
    return pusher->listing.pieces.count > 0 ||
           message_error("%s holds no recordings (*.xag); --watch would wait for them",
                         pusher->folder);
}

static bool push_folder(struct pusher *pusher) {
    const struct push_options *options = pusher->options;
    char *real = realpath(pusher->folder, NULL);
    pusher->sender.state = &pusher->state;
    pusher->sender.folder_hash = state_file_hash(real != NULL ? real : pusher->folder);
    free(real);
    char *beside = memory_format("%s/" DEFAULT_STATE_NAME, pusher->folder);
    /* A service manager signals every process, and then the supervisor's signal is the second. */
    stop_catch_signals(options->supervisor == NULL);
    bool done =
        state_file_open(&pusher->state, options->state_path != NULL ? options->state_path : beside);
    if (done && options->supervisor != NULL) {
        pusher->listing.is_quiet = true;
        options->supervisor->on_ready();
    }
    done = done && (options->watch ? watch(pusher) : sweep_once(pusher));
    state_file_close(&pusher->state);
    folder_free(&pusher->listing);
    free(beside);
    return done && pusher->results[SEND_FAILED] == 0 && pusher->queued == 0;
}

bool push_run(struct destination *destination, const struct push_options *options) {
    struct pusher pusher = {
        .sender = {destination, &options->loading, .ends_on_stop = !options->watch},
        .options = options,
        .folder = options->path};
    if (input_is_folder(options->path)) {
        return push_folder(&pusher);
    }
    struct stat status;
    bool exists = stat(options->path, &status) == 0;
    if (!exists || !S_ISREG(status.st_mode)) {
        return message_error("cannot read %s: %s", options->path,
                             exists ? "it is not a regular file" : strerror(errno));
    }
    char *folder = path_directory(options->path);
    pusher.folder = *folder != '\0' ? folder : "/";
    pusher.only = text_base_name(options->path);
    bool done = push_folder(&pusher);
    free(folder);
    return done;
}
