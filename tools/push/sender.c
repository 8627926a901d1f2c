#include "tools/push/sender.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/push/delivery.h"
#include "tools/push/stop.h"
#include "tools/push/windows.h"
#include "tools/reader/chunks.h"
#include "tools/reader/load.h"
#include "tools/symbols/paths.h"

#define WINDOW_NS (15 * UNITS_NS_PER_SECOND)

enum { NS_PER_MS = 1000000, MOST_DAYS = 400, SECONDS_A_DAY = 86400 };

/* The work on one piece. */
struct job {
    struct sender *sender;
    const struct piece *piece;
    /* Naming code is the slow part, so the events share one load while they need the same bytes. */
    struct profile_set profiles;
    struct load_options loaded;
    uint64_t uploads;
    uint64_t invalid_uploads;
};

/* Files are renamed and names are used again, but the first chunk of a process is unique. */
static bool identify(const struct sender *sender, const struct piece *piece, int descriptor,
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
    char *identity =
        memory_format("%s\n%" PRIx64 " %" PRIx64 " %" PRIx64, sender->destination->identity,
                      chunk.image, chunk.epoch, content);
    const char *name = text_base_name(piece->path);
    /* A file that other scans pass over would seem gone to them. */
    *entry = (struct state_entry){.key = state_file_hash(identity),
                                  .folder = folder_is_piece_name(name) ? sender->folder_hash : 0,
                                  .name = state_file_hash(name)};
    free(identity);
    return is_recording;
}

static struct profile *find_profile(const struct profile_set *set, const char *event) {
    for (size_t index = 0; index < set->count; index++) {
        if (strcmp(set->items[index].event, event) == 0) {
            return &set->items[index];
        }
    }
    return NULL;
}

/* The entry's range of bytes. NULL, having said why, if it cannot be read. */
static struct profile *load(struct job *job, const char *event, const struct state_entry *entry) {
    const struct piece *piece = job->piece;
    struct load_options options = *job->sender->loading;
    /* An earlier release did not cut windows, and what it began is ended in its way. */
    bool is_whole = (entry->window == 0 && entry->sent_samples > 0) ||
                    event_type_find(event).view == EVENT_VIEW_PEAK;
    options.cell_ns = is_whole ? 0 : WINDOW_NS;
    options.skips_summaries = true;
    options.filter.from_byte = entry->sent_bytes;
    options.filter.until_byte = entry->sending_bytes;
    options.filter.ends_file = entry->ends_file;
    if (job->profiles.count == 0 || options.cell_ns != job->loaded.cell_ns ||
        options.filter.ends_file != job->loaded.filter.ends_file ||
        options.filter.from_byte != job->loaded.filter.from_byte ||
        options.filter.until_byte != job->loaded.filter.until_byte) {
        profile_set_free(&job->profiles);
        job->loaded = options;
        if (!profile_load_set(&job->profiles, (const char *[]){piece->path}, 1, &options)) {
            return NULL;
        }
    }
    struct profile *profile = find_profile(&job->profiles, event);
    if (profile == NULL) {
        message_error("%s changed while it was read", piece->path);
    } else if (profile->cells.until_ns - profile->cells.from_ns >
               UNITS_NS_PER_SECOND * SECONDS_A_DAY * MOST_DAYS) {
        message_error("%s is not sent, as it claims to span more than %d days", piece->path,
                      MOST_DAYS);
        return NULL;
    }
    return profile;
}

static enum send_result judge_failure(const struct job *job, const struct http_answer *answer) {
    bool is_final = answer->outcome == HTTP_REFUSED && job->sender->destination->refusals_are_final;
    message_error("%s was not accepted: %s. It is kept, and %s", job->piece->path, answer->reason,
                  is_final ? "only another push tries it again" : "will be tried again");
    return answer->outcome == HTTP_TRY_AGAIN ? SEND_POSTPONED : SEND_REFUSED;
}

/* An upload that can never pass, as one that is too old, must not hold up those after it. The state
 * file moves past it only when one of those is accepted. */
static enum send_result send_window(struct job *job, const struct windows *windows,
                                    struct state_entry *entry) {
    struct sender *sender = job->sender;
    const struct profile *window = &windows->current;
    bool is_begun = entry->window == windows->number;
    uint64_t next = is_begun ? entry->sent_samples : 0;
    for (uint32_t part = is_begun ? entry->uploads : 0; next < window->samples.count; part++) {
        if (stop_is_requested() && sender->ends_on_stop) {
            message_error("stopped before %s was sent; the next push goes on from here",
                          job->piece->path);
            return SEND_HALTED;
        }
        struct upload upload = {window, next, .delay_ns = (uint64_t)part * NS_PER_MS};
        sender->destination->encode(sender->destination, &upload);
        sender->last_answer = delivery_send(sender->destination, &upload, sender->most_retries);
        protobuf_free(&upload.body);
        next += upload.sample_count;
        if (sender->last_answer.outcome == HTTP_ACCEPTED) {
            job->uploads++;
            entry->window = windows->number;
            entry->sent_samples = next;
            entry->uploads = part + 1;
            if (!state_file_save(sender->state, entry)) {
                return SEND_HALTED;
            }
        } else if (!delivery_is_hopeless(&sender->last_answer, &upload)) {
            return judge_failure(job, &sender->last_answer);
        } else if (job->invalid_uploads++ == 0) {
            message_error("%s was not accepted: %s. That was its window of %s", job->piece->path,
                          sender->last_answer.reason,
                          units_date(window->start_real_ns + window->first_ns).text);
        }
    }
    return SEND_DONE;
}

static enum send_result send_windows(struct job *job, struct profile *profile,
                                     struct state_entry *entry) {
    enum send_result result = SEND_DONE;
    struct windows windows;
    job->sender->last_answer.outcome = HTTP_ACCEPTED;
    windows_start(&windows, profile);
    while (result == SEND_DONE && windows_next(&windows)) {
        if (windows.number >= entry->window) {
            result = send_window(job, &windows, entry);
        }
    }
    windows_free(&windows);
    return result == SEND_DONE && job->sender->last_answer.outcome != HTTP_ACCEPTED ? SEND_FAILED
                                                                                    : result;
}

/* First ends what an earlier run began, and then sends whatever the piece has gained since. */
static enum send_result send_event(struct job *job, const char *event, struct state_entry *entry) {
    uint64_t size = job->piece->size;
    /* A shorter copy of the piece cannot end what was begun. */
    while (entry->sent_bytes < size && entry->sending_bytes <= size) {
        if (entry->sent_samples == 0) {
            entry->sending_bytes = size;
            /* Only once, as a note of the process's death may still be added. */
            entry->ends_file = job->piece->is_closed && !entry->has_ended;
        }
        /* This save finds a full disk before anything is sent that could not be noted. */
        if (!state_file_save(job->sender->state, entry)) {
            return SEND_HALTED;
        }
        struct profile *profile = load(job, event, entry);
        enum send_result result = profile != NULL ? send_windows(job, profile, entry) : SEND_FAILED;
        if (result != SEND_DONE) {
            return result;
        }
        entry->sent_bytes = entry->sending_bytes;
        entry->has_ended |= entry->ends_file;
        entry->sent_samples = entry->window = entry->uploads = 0;
        if (!state_file_save(job->sender->state, entry)) {
            return SEND_HALTED;
        }
    }
    return SEND_DONE;
}

static void report_sent(const struct job *job, const char *event, uint64_t uploads) {
    char *line = memory_format("Sent %s: %s, in %s upload%s", job->piece->path, event,
                               units_count(uploads).text, text_plural(uploads));
    char *clean = text_clean(line, strlen(line));
    puts(clean);
    fflush(stdout);
    free(clean);
    free(line);
}

/* Each event has an entry of its own. The first has the piece's own key, as it always had. */
static enum send_result send_events(struct job *job, const struct profile *survey,
                                    struct state_entry fresh) {
    bool sends_all = job->sender->loading->event == NULL && survey->events.count > 0;
    enum send_result result = SEND_DONE;
    for (size_t index = 0; index < (sends_all ? survey->events.count : 1); index++) {
        const char *event = sends_all ? survey->events.items[index] : survey->event;
        if (sends_all && event_type_is_summary(event)) {
            continue;
        }
        struct state_entry own = fresh;
        if (survey->events.count > 0 && event != survey->events.items[0]) {
            own.key = state_file_hash_more(own.key, event, strlen(event));
        }
        uint64_t earlier_uploads = job->uploads;
        struct state_entry *entry = state_file_find(job->sender->state, own);
        enum send_result part = entry != NULL ? send_event(job, event, entry) : SEND_HALTED;
        if (job->uploads > earlier_uploads) {
            report_sent(job, event, job->uploads - earlier_uploads);
        }
        if (part == SEND_FAILED) {
            result = part;
        } else if (part != SEND_DONE) {
            return part;
        }
    }
    return result;
}

static enum send_result send_recording(struct sender *sender, const struct piece *piece,
                                       struct state_entry fresh) {
    struct profile survey;
    if (!profile_survey(&survey, (const char *[]){piece->path}, 1, sender->loading->event)) {
        return SEND_FAILED;
    }
    struct job job = {.sender = sender, .piece = piece};
    enum send_result result = send_events(&job, &survey, fresh);
    profile_set_free(&job.profiles);
    profile_free(&survey);
    if (sender->destination->warn_of_losses != NULL) {
        sender->destination->warn_of_losses(sender->destination, piece->path);
    }
    if (job.invalid_uploads > 1) {
        message_error("%s: %s uploads in all were refused as invalid or too old", piece->path,
                      units_count(job.invalid_uploads).text);
    }
    if (result != SEND_DONE) {
        return result;
    }
    return job.invalid_uploads > 0 ? SEND_FAILED : job.uploads > 0 ? SEND_DONE : SEND_NOTHING_NEW;
}

enum send_result sender_send(struct sender *sender, struct piece *piece) {
    /* The uploads since the scan may have taken long. */
    folder_look_again(piece);
    /* A writer takes its lock just after it creates the file, and our test must not hinder that. */
    if (piece->size == 0) {
        return SEND_UNFINISHED;
    }
    struct stat status;
    const char *problem;
    int descriptor = path_open_regular(piece->path, &status, &problem);
    if (descriptor < 0) {
        message_error("cannot read %s: %s%s", piece->path, problem != NULL ? problem : "it is gone",
                      errno == EACCES ? ". To let another user read it, record with XAGENT_MODE=644"
                                      : "");
        return SEND_FAILED;
    }
    struct state_entry fresh;
    bool is_finished = folder_piece_is_finished(piece, descriptor);
    bool is_recording = is_finished && identify(sender, piece, descriptor, &fresh);
    close(descriptor);
    if (!is_finished) {
        return SEND_UNFINISHED;
    }
    if (!is_recording) {
        message_error("%s is not an xagent recording, or no part of it is intact", piece->path);
        return SEND_FAILED;
    }
    return send_recording(sender, piece, fresh);
}
