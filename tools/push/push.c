#include "tools/push/push.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/profile/event_list.h"
#include "tools/push/delivery.h"
#include "tools/push/folder.h"
#include "tools/push/state_file.h"
#include "tools/push/stop.h"
#include "tools/reader/chunks.h"
#include "tools/reader/input.h"
#include "tools/symbols/paths.h"

#define DEFAULT_STATE_NAME ".xagent-push"
#define SCAN_SECONDS 0.5

enum { NS_PER_MS = 1000000 };

enum result {
    RESULT_SENT,
    RESULT_NOTHING_NEW,
    RESULT_UNFINISHED,
    RESULT_FAILED, /* this piece did; others may not */
    RESULT_HALTED, /* there is no point in trying others */
    RESULT_COUNT,
};

struct pusher {
    struct destination *destination;
    const struct push_options *options;
    const char *folder;
    const char *only; /* the name of the one file to send; NULL for all */
    uint64_t folder_hash;
    struct state_file state;
    struct folder_listing listing;
    struct map present;
    size_t results[RESULT_COUNT];
    bool has_named_other_events;
};

/* Files are renamed and names are used again, but the first chunk of a process is unique. */
static bool identify(const struct pusher *pusher, const struct piece *piece, int descriptor,
                     struct state_entry *entry) {
    struct chunk_reader reader;
    struct chunk chunk = {0};
    bool is_recording = false;
    uint64_t content = 0;
    chunk_reader_start(&reader, descriptor, piece->size);
    while (chunk.image == 0 && chunk_reader_next(&reader, &chunk)) {
        is_recording = true;
        content = state_file_hash_more(content, chunk.records.next, cursor_left(&chunk.records));
    }
    chunk_reader_free(&reader);
    char *identity = memory_format("%s\n%" PRIx64 " %" PRIx64 " %" PRIx64,
                                   pusher->destination->identity, chunk.image, chunk.epoch, content);
    const char *name = text_base_name(piece->path);
    /* A file that other scans pass over would seem gone to them. */
    *entry = (struct state_entry){.key = state_file_hash(identity),
                                  .folder = folder_is_piece_name(name) ? pusher->folder_hash : 0,
                                  .name = state_file_hash(name)};
    free(identity);
    return is_recording;
}

/* Each event of a piece is sent once. The first has the piece's own key, named or not. */
static bool add_event_to_key(const char *event, const struct piece *piece,
                             struct state_entry *entry) {
    if (event == NULL) {
        return true;
    }
    struct profile profile;
    if (!profile_survey(&profile, (const char *[]){piece->path}, 1, event)) {
        return false;
    }
    if (profile.event != profile.events.items[0]) {
        entry->key = state_file_hash_more(entry->key, profile.event, strlen(profile.event));
    }
    profile_free(&profile);
    return true;
}

static void name_other_events(struct pusher *pusher, const struct profile *profile) {
    if (profile->events.count < 2 || pusher->has_named_other_events) {
        return;
    }
    char *others = event_list_join(&profile->events, profile->event);
    message_warning("this push sends %s, and leaves %s. Push again with --event for each of those",
                    profile->event, others);
    free(others);
    pusher->has_named_other_events = true;
}

static enum result send_profile(struct pusher *pusher, const struct profile *profile,
                                struct state_entry *entry) {
    uint64_t earlier_uploads = entry->uploads;
    while (entry->sent_samples < profile->samples.count) {
        if (stop_is_requested() && !pusher->options->watch) {
            message_error("stopped before %s was sent; the next push goes on from here",
                          profile->inputs.items[0]);
            return RESULT_HALTED;
        }
        struct upload upload = {profile, entry->sent_samples, .delay_ns = entry->uploads * NS_PER_MS};
        pusher->destination->encode(pusher->destination, &upload);
        enum http_outcome outcome =
            delivery_send(pusher->destination, &upload, pusher->options->most_retries);
        protobuf_free(&upload.body);
        if (outcome != HTTP_ACCEPTED) {
            return outcome == HTTP_REFUSED ? RESULT_FAILED : RESULT_HALTED;
        }
        entry->sent_samples += upload.sample_count;
        entry->uploads++;
        if (!state_file_save(&pusher->state, entry)) {
            return RESULT_HALTED;
        }
    }
    uint64_t uploads = entry->uploads - earlier_uploads;
    if (uploads > 0) {
        char *path = text_clean(profile->inputs.items[0], strlen(profile->inputs.items[0]));
        printf("Sent %s: %s sample%s, in %" PRIu64 " upload%s\n", path,
               units_count(profile->sample_count).text, text_plural(profile->sample_count), uploads,
               text_plural(uploads));
        fflush(stdout);
        free(path);
    }
    return uploads > 0 ? RESULT_SENT : RESULT_NOTHING_NEW;
}

/* First ends what an earlier run began, and then sends whatever the piece has gained since. */
static enum result send_new_bytes(struct pusher *pusher, const struct piece *piece,
                                  struct state_entry *entry) {
    enum result result = RESULT_NOTHING_NEW;
    /* A shorter copy of the piece cannot end what was begun. */
    while (entry->sent_bytes < piece->size && entry->sending_bytes <= piece->size) {
        if (entry->sent_samples == 0) {
            entry->sending_bytes = piece->size;
        }
        struct load_options loading = pusher->options->loading;
        loading.filter.from_byte = entry->sent_bytes;
        loading.filter.until_byte = entry->sending_bytes;
        struct profile profile;
        /* This save finds a full disk before anything is sent that could not be noted. */
        if (!state_file_save(&pusher->state, entry)) {
            return RESULT_HALTED;
        }
        if (!profile_load(&profile, (const char *[]){piece->path}, 1, &loading)) {
            return RESULT_FAILED;
        }
        name_other_events(pusher, &profile);
        enum result part = send_profile(pusher, &profile, entry);
        if (pusher->destination->warn_of_losses != NULL) {
            pusher->destination->warn_of_losses(pusher->destination, piece->path);
        }
        profile_free(&profile);
        if (part == RESULT_FAILED || part == RESULT_HALTED) {
            return part;
        }
        result = part == RESULT_SENT ? part : result;
        entry->sent_bytes = entry->sending_bytes;
        entry->sent_samples = 0;
        if (!state_file_save(&pusher->state, entry)) {
            return RESULT_HALTED;
        }
    }
    return result;
}

static enum result push_if_finished(struct pusher *pusher, struct piece *piece) {
    /* The uploads since the scan may have taken long. */
    folder_look_again(piece);
    /* A writer takes its lock just after it creates the file, and our test must not hinder that. */
    if (piece->size == 0) {
        return RESULT_UNFINISHED;
    }
    struct stat status;
    const char *problem;
    int descriptor = path_open_regular(piece->path, &status, &problem);
    if (descriptor < 0) {
        message_error("cannot read %s: %s%s", piece->path, problem != NULL ? problem : "it is gone",
                      errno == EACCES ? ". To let another user read it, record with XAGENT_MODE=644"
                                      : "");
        return RESULT_FAILED;
    }
    struct state_entry fresh;
    bool is_finished = folder_piece_is_finished(piece, descriptor);
    bool is_recording = is_finished && identify(pusher, piece, descriptor, &fresh);
    close(descriptor);
    if (!is_finished) {
        return RESULT_UNFINISHED;
    }
    if (!is_recording) {
        message_error("%s is not an xagent recording, or no part of it is intact", piece->path);
        return RESULT_FAILED;
    }
    if (!add_event_to_key(pusher->options->loading.event, piece, &fresh)) {
        return RESULT_FAILED;
    }
    struct state_entry *entry = state_file_find(&pusher->state, fresh, &pusher->present);
    return entry != NULL ? send_new_bytes(pusher, piece, entry) : RESULT_HALTED;
}

/* Returns false if it had to halt. */
static bool sweep(struct pusher *pusher) {
    if (!folder_scan(&pusher->listing, pusher->folder, pusher->only)) {
        return false;
    }
    struct piece *pieces = pusher->listing.pieces.items;
    map_free(&pusher->present);
    pusher->present = (struct map){0};
    for (size_t index = 0; index < pusher->listing.pieces.count; index++) {
        map_set(&pusher->present, pusher->folder_hash,
                state_file_hash(text_base_name(pieces[index].path)), index);
    }
    for (size_t index = 0; index < pusher->listing.pieces.count; index++) {
        struct piece *piece = &pieces[index];
        if (piece->is_settled ||
            (pusher->only != NULL && strcmp(text_base_name(piece->path), pusher->only) != 0)) {
            continue;
        }
        enum result result = push_if_finished(pusher, piece);
        if (result == RESULT_HALTED) {
            return false;
        }
        pusher->results[result]++;
        piece->is_settled = result != RESULT_UNFINISHED;
        piece->was_sent |= result == RESULT_SENT || result == RESULT_NOTHING_NEW;
    }
    return true;
}

/* The last sweep is for the piece that the service closed as it stopped. */
static bool watch(struct pusher *pusher) {
    do {
        if (!sweep(pusher)) {
            return false;
        }
    } while (stop_sleep(SCAN_SECONDS));
    if (!sweep(pusher)) {
        return false;
    }
    for (size_t index = 0; index < pusher->listing.pieces.count; index++) {
        const struct piece *piece = &pusher->listing.pieces.items[index];
        if (!piece->is_settled && piece->size > 0) {
            message_warning("%s is still being written, so it is left for the next push. To send "
                            "a service's last piece, stop the service first",
                            piece->path);
        }
    }
    return true;
}

static bool sweep_once(struct pusher *pusher) {
    if (!sweep(pusher)) {
        return false;
    }
    size_t old = pusher->results[RESULT_NOTHING_NEW];
    size_t unfinished = pusher->results[RESULT_UNFINISHED];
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
    pusher->folder_hash = state_file_hash(real != NULL ? real : pusher->folder);
    free(real);
    char *beside = memory_format("%s/" DEFAULT_STATE_NAME, pusher->folder);
    stop_catch_signals();
    bool done = state_file_open(&pusher->state,
                                options->state_path != NULL ? options->state_path : beside) &&
                (options->watch ? watch(pusher) : sweep_once(pusher));
    state_file_close(&pusher->state);
    folder_free(&pusher->listing);
    map_free(&pusher->present);
    free(beside);
    return done && pusher->results[RESULT_FAILED] == 0;
}

bool push_run(struct destination *destination, const struct push_options *options) {
    struct pusher pusher = {.destination = destination, .options = options, .folder = options->path};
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
