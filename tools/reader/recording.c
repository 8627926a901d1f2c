#include "tools/reader/recording.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/reader/heap.h"
#include "tools/reader/locks.h"
#include "tools/reader/presences.h"
#include "tools/reader/records.h"
#include "tools/reader/span.h"

/* No real epoch has this many chunks, so a wider gap does not count for more. */
enum { MAX_SEQUENCE_GAP = 1 << 24 };

static struct recording_epoch *find_epoch(struct recording *recording, const struct chunk *chunk) {
    size_t count = recording->epochs.count;
    uint32_t index = map_intern(&recording->epoch_indexes, chunk->image, chunk->epoch, count);
    return index == count ? ARRAY_APPEND(recording->epochs) : &recording->epochs.items[index];
}

void recording_list_event(struct string_list *events, struct builder *builder,
                          const char *recorded) {
    event_list_add(events, recorded);
    const char *derived;
    for (size_t index = 0; (derived = event_type_derived(recorded, index)) != NULL; index++) {
        event_list_add(events, intern_string(&builder->profile->strings, derived));
    }
}

/* Children may write before their parent does, so the file's order does not tell the first. */
static void survey_process(struct recording *recording, struct builder *builder,
                           const struct chunk *chunk) {
    struct process_survey process;
    if (!records_survey(builder, chunk, &process)) {
        return;
    }
    struct string_list later = {0};
    if (recording->events.count == 0 || process.start_real_ns < recording->start_real_ns) {
        recording->start_real_ns = process.start_real_ns;
        later = recording->events;
        recording->events = (struct string_list){0};
    }
    for (size_t id = 0; id < FORMAT_MAX_EVENTS; id++) {
        if (process.events[id] != NULL) {
            recording_list_event(&recording->events, builder, process.events[id]);
        }
    }
    for (size_t index = 0; index < later.count; index++) {
        event_list_add(&recording->events, later.items[index]);
    }
    free(later.items);
}

static void survey_image(struct recording *recording, const struct chunk *chunk) {
    size_t count = recording->images.count;
    if (map_intern(&recording->image_indexes, chunk->image, 0, count) == count) {
        *ARRAY_APPEND(recording->images) = (struct recording_image){chunk->image, chunk->epoch};
    }
}

static bool explain_no_chunks(const struct chunk_reader *reader, const char *path) {
    if (reader->newer_version != 0) {
        return message_error("%s is in format version %u, which is newer than this xagent reads "
                             "(version %d). Use a newer xagent",
                             path, reader->newer_version, FORMAT_VERSION);
    }
    if (reader->torn_bytes == reader->size) {
        return message_error("%s is truncated inside its first frame, so nothing in it can be read",
                             path);
    }
    return message_error("%s is not an xagent recording or folded text, or no part of it is intact",
                         path);
}

static bool check_read(const struct chunk_reader *reader, const char *path) {
    return reader->error == 0 || message_error("cannot read %s: %s", path, strerror(reader->error));
}

bool recording_survey(struct recording *recording, struct builder *builder, bool may_grow) {
    const struct input *input = &recording->input;
    struct chunk_reader *reader = &recording->surveyed;
    struct chunk chunk;
    chunk_reader_resume(reader, input->descriptor, input->size, may_grow);
    while (chunk_reader_next(reader, &chunk)) {
        message_progress("checking", input->path, reader->offset, input->size);
        struct recording_epoch *epoch = find_epoch(recording, &chunk);
        epoch->chunk_count++;
        epoch->chunks_left++;
        if (chunk.version > builder->profile->format_version) {
            builder->profile->format_version = chunk.version;
        }
        if (chunk.image != 0) {
            survey_image(recording, &chunk);
            survey_process(recording, builder, &chunk);
        }
    }
    chunk_reader_free(reader);
    return check_read(reader, input->path) &&
           (may_grow || recording->epochs.count > 0 || explain_no_chunks(reader, input->path));
}

static void note_ending(struct recording *recording, uint32_t process, bool ended) {
    if (map_find(&recording->ended, process, 0) == MAP_ABSENT) {
        *ARRAY_APPEND(recording->processes) = process;
    }
    map_set(&recording->ended, process, 0, ended);
}

/* Whose records were in the bytes that were stepped over is not known. */
static void note_damaged_bytes(struct recording *recording) {
    if (recording->damage_seen != recording->read.damaged_bytes) {
        recording->damage_seen = recording->read.damaged_bytes;
        heap_note_damage(recording->heap, PROFILE_NONE);
    }
}

static void note_lost_chunks(struct recording *recording, uint32_t process, uint64_t count) {
    recording->lost_chunks += count < MAX_SEQUENCE_GAP ? count : MAX_SEQUENCE_GAP;
    if (process != PROFILE_NONE) {
        heap_note_damage(recording->heap, process);
    }
}

static void read_chunk(struct recording *recording, struct builder *builder, struct chunk *chunk) {
    uint64_t end = recording->read.offset;
    const struct profile_filter *filter = &builder->options->filter;
    bool is_past_range = filter->until_byte > 0 && end > filter->until_byte;
    struct recording_epoch *epoch = find_epoch(recording, chunk);
    struct chunk_state state = {.builder = builder,
                                .presences = recording->presences,
                                .heap = recording->heap,
                                .locks = recording->locks,
                                .epoch_ids = &epoch->ids,
                                .version = chunk->version,
                                .process = PROFILE_NONE,
                                .next_stack_id = chunk->first_stack,
                                .skips_samples = end <= filter->from_byte || is_past_range,
                                .is_past_range = is_past_range,
                                .is_replay = recording->is_replayed,
                                .thread = PROFILE_NONE};
    if (chunk->image != 0) {
        state.process = builder_process(builder, chunk->image);
        struct profile_process *process = &builder->profile->processes.items[state.process];
        process->format_version = (uint8_t)chunk->version;
        process->epochs_read += chunk->sequence == 0 && !state.is_replay;
        if (chunk->epoch >= process->epochs_begun) {
            process->epochs_begun = chunk->epoch + 1;
        }
    }
    if (chunk->sequence > epoch->next_sequence) {
        note_lost_chunks(recording, state.process, chunk->sequence - epoch->next_sequence);
    }
    epoch->next_sequence = chunk->sequence + 1;
    if (!records_read(&state, &chunk->records)) {
        note_lost_chunks(recording, state.process, 1);
    }
    recording->stray_samples += state.stray_samples;
    if (state.process != PROFILE_NONE) {
        note_ending(recording, state.process, state.ended);
        locks_note_alive(&state, state.time_us);
        span_note_chunk(&state, chunk->epoch);
    }
    if (--epoch->chunks_left == 0 && !recording->read.may_grow) {
        map_free(&epoch->ids);
    }
}

static void warn_of_losses(const struct recording *recording, struct builder *builder) {
    const struct chunk_reader *reader = &recording->read;
    const char *path = recording->input.path;
    uint64_t lost_chunks = recording->lost_chunks;
    uint64_t strays = recording->stray_samples;
    builder->profile->damaged_bytes += reader->damaged_bytes + reader->torn_bytes;
    builder->profile->lost_chunks += lost_chunks > 0 ? lost_chunks : strays > 0;
    if (reader->newer_version != 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "Part of %s is in the newer format version %u, and is left out. Use a newer "
                     "xagent.",
                     path, reader->newer_version);
    }
    if (reader->damaged_bytes > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s is damaged: %s of its %s bytes (%.1f%%) could not be read, and the "
                     "samples in them are lost. The rest was read.",
                     path, units_count(reader->damaged_bytes).text, units_count(reader->size).text,
                     units_percent(reader->damaged_bytes, reader->size));
    }
    if (lost_chunks > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s has %s missing or damaged chunk%s. Later stacks that built on a lost "
                     "chunk show as [truncated].",
                     path, units_count(lost_chunks).text, text_plural(lost_chunks));
    }
    if (strays > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s is damaged: the record that names the event of %s sample%s is lost, so "
                     "%s left out.",
                     path, units_count(strays).text, text_plural(strays),
                     strays == 1 ? "it is" : "they are");
    }
    if (reader->torn_bytes > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s ends in a torn frame of %s byte%s: it was truncated, or is still being "
                     "written. Everything before that was read.",
                     path, units_count(reader->torn_bytes).text, text_plural(reader->torn_bytes));
    }
}

static void end_reading(struct recording *recording, struct builder *builder) {
    for (size_t index = 0; index < recording->processes.count; index++) {
        uint32_t process = recording->processes.items[index];
        if (map_find(&recording->ended, process, 0) == false) {
            builder->profile->processes.items[process].unfinished = true;
            presences_look_for_process(recording->presences, builder->profile, process,
                                       &recording->input);
        }
    }
    warn_of_losses(recording, builder);
}

bool recording_read(struct recording *recording, struct builder *builder, bool may_grow) {
    const struct input *input = &recording->input;
    struct chunk_reader *reader = &recording->read;
    struct chunk chunk;
    chunk_reader_resume(reader, input->descriptor, input->size, may_grow);
    while (chunk_reader_next(reader, &chunk)) {
        message_progress("reading", input->path, reader->offset, input->size);
        note_damaged_bytes(recording);
        read_chunk(recording, builder, &chunk);
    }
    note_damaged_bytes(recording);
    chunk_reader_free(reader);
    if (!may_grow && !recording->is_replayed) {
        end_reading(recording, builder);
    }
    return check_read(reader, input->path);
}

bool recording_replay(struct recording *recording, struct builder *builder) {
    for (size_t index = 0; index < recording->epochs.count; index++) {
        struct recording_epoch *epoch = &recording->epochs.items[index];
        map_free(&epoch->ids);
        epoch->chunks_left = epoch->chunk_count;
        epoch->next_sequence = 0;
    }
    recording->read = (struct chunk_reader){0};
    recording->damage_seen = 0;
    recording->is_replayed = true;
    return recording_read(recording, builder, false);
}

void recording_free(struct recording *recording) {
    free(recording->imported.events.items);
    for (size_t index = 0; index < recording->epochs.count; index++) {
        map_free(&recording->epochs.items[index].ids);
    }
    free(recording->epochs.items);
    map_free(&recording->epoch_indexes);
    free(recording->images.items);
    map_free(&recording->image_indexes);
    map_free(&recording->ended);
    free(recording->processes.items);
    free(recording->events.items);
    input_close(&recording->input);
}
