#include "tools/reader/recording.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/reader/records.h"

/* No real epoch has this many chunks, so a wider gap does not count for more. */
enum { MAX_SEQUENCE_GAP = 1 << 24 };

struct reading {
    struct recording *recording;
    struct builder *builder;
    uint64_t malformed_chunks;
    uint64_t missing_chunks;
    struct map ended;          /* by process: whether its latest chunk had an END record */
    ARRAY(uint32_t) processes; /* the keys of `ended` */
};

static struct recording_epoch *find_epoch(struct recording *recording, const struct chunk *chunk) {
    size_t count = recording->epochs.count;
    uint32_t index = map_intern(&recording->epoch_indexes, chunk->image, chunk->epoch, count);
    return index == count ? ARRAY_APPEND(recording->epochs) : &recording->epochs.items[index];
}

static void survey_process(struct recording *recording, struct builder *builder,
                           struct cursor records) {
    if (cursor_left(&records) == 0 || *records.next++ != FORMAT_RECORD_PROCESS) {
        return;
    }
    struct cursor body = cursor_take(&records, cursor_number(&records));
    struct process_record record;
    if (!records_parse_process(builder, &body, &record)) {
        return;
    }
    uint64_t start = record.process.start_real_ns;
    /* Children may write before their parent does, so the file's order does not tell the first. */
    if (recording->event == NULL || start < recording->start_real_ns) {
        recording->event = record.event;
        recording->start_real_ns = start;
    }
    const char *chosen = builder->options->event;
    recording->has_chosen_event |= chosen != NULL && strcmp(chosen, record.event) == 0;
}

static bool explain_no_chunks(const struct chunk_reader *reader, const char *path) {
    if (reader->newer_version != 0) {
        return message_error("%s is in format version %u, which is newer than this xagent reads "
                             "(version %d). Use a newer xagent",
                             path, reader->newer_version, FORMAT_FIRST_VERSION);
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

bool recording_survey(struct recording *recording, struct builder *builder,
                      const struct input *input) {
    struct chunk_reader reader;
    struct chunk chunk;
    chunk_reader_start(&reader, input->descriptor, input->size);
    while (chunk_reader_next(&reader, &chunk)) {
        message_progress("checking", input->path, reader.offset, input->size);
        find_epoch(recording, &chunk)->chunks_left++;
        if (chunk.image != 0) {
            survey_process(recording, builder, chunk.records);
        }
    }
    chunk_reader_free(&reader);
    return check_read(&reader, input->path) &&
           (recording->epochs.count > 0 || explain_no_chunks(&reader, input->path));
}

static void note_ending(struct reading *reading, uint32_t process, bool ended) {
    if (map_find(&reading->ended, process, 0) == MAP_ABSENT) {
        *ARRAY_APPEND(reading->processes) = process;
    }
    map_set(&reading->ended, process, 0, ended);
}

static void read_chunk(struct reading *reading, struct chunk *chunk, uint64_t end) {
    const struct profile_filter *filter = &reading->builder->options->filter;
    struct recording_epoch *epoch = find_epoch(reading->recording, chunk);
    struct chunk_state state = {.builder = reading->builder,
                                .epoch_ids = &epoch->ids,
                                .process = PROFILE_NONE,
                                .next_stack_id = chunk->first_stack,
                                .skips_samples =
                                    end <= filter->from_byte ||
                                    (filter->until_byte > 0 && end > filter->until_byte),
                                .thread = PROFILE_NONE};
    if (chunk->image != 0) {
        state.process = builder_process(reading->builder, chunk->image);
        struct profile_process *process =
            &reading->builder->profile->processes.items[state.process];
        process->epochs_read += chunk->sequence == 0;
        if (chunk->epoch >= process->epochs_begun) {
            process->epochs_begun = chunk->epoch + 1;
        }
    }
    if (chunk->sequence > epoch->next_sequence) {
        uint64_t gap = chunk->sequence - epoch->next_sequence;
        reading->missing_chunks += gap < MAX_SEQUENCE_GAP ? gap : MAX_SEQUENCE_GAP;
    }
    epoch->next_sequence = chunk->sequence + 1;
    reading->malformed_chunks += !records_read(&state, &chunk->records);
    if (state.process != PROFILE_NONE) {
        note_ending(reading, state.process, state.ended);
    }
    if (--epoch->chunks_left == 0) {
        map_free(&epoch->ids);
    }
}

static void warn_of_losses(const struct reading *reading, const struct chunk_reader *reader,
                           const char *path) {
    struct builder *builder = reading->builder;
    uint64_t lost_chunks = reading->missing_chunks + reading->malformed_chunks;
    builder->profile->damaged_bytes += reader->damaged_bytes + reader->torn_bytes;
    builder->profile->lost_chunks += lost_chunks;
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
    if (reader->torn_bytes > 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "%s ends in a torn frame of %s byte%s: it was truncated, or is still being "
                     "written. Everything before that was read.",
                     path, units_count(reader->torn_bytes).text, text_plural(reader->torn_bytes));
    }
}

bool recording_read(struct recording *recording, struct builder *builder,
                    const struct input *input) {
    struct reading reading = {.recording = recording, .builder = builder};
    struct chunk_reader reader;
    struct chunk chunk;
    chunk_reader_start(&reader, input->descriptor, input->size);
    while (chunk_reader_next(&reader, &chunk)) {
        message_progress("reading", input->path, reader.offset, input->size);
        read_chunk(&reading, &chunk, reader.offset);
    }
    chunk_reader_free(&reader);
    for (size_t index = 0; index < reading.processes.count; index++) {
        uint32_t process = reading.processes.items[index];
        builder->profile->processes.items[process].unfinished |=
            map_find(&reading.ended, process, 0) == false;
    }
    map_free(&reading.ended);
    free(reading.processes.items);
    warn_of_losses(&reading, &reader, input->path);
    return check_read(&reader, input->path);
}

void recording_free(struct recording *recording) {
    for (size_t index = 0; index < recording->epochs.count; index++) {
        map_free(&recording->epochs.items[index].ids);
    }
    free(recording->epochs.items);
    map_free(&recording->epoch_indexes);
    *recording = (struct recording){0};
}
