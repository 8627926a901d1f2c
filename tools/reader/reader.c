#include "tools/reader/reader.h"

#include <stdlib.h>

#include "tools/base/message.h"
#include "tools/reader/event_choice.h"
#include "tools/reader/folded.h"
#include "tools/reader/heap_totals.h"
#include "tools/reader/imports.h"
#include "tools/reader/input_kind.h"
#include "tools/reader/piece_order.h"
#include "tools/reader/recording.h"
#include "tools/reader/span.h"
#include "tools/reader/stuck.h"

static bool list_inputs(struct profile *profile, const char *const *paths, size_t count) {
    struct string_list files = {0};
    bool listed = true;
    for (size_t index = 0; index < count && listed; index++) {
        if (input_is_folder(paths[index])) {
            listed = input_list_folder(paths[index], &profile->arena, &files);
        } else {
            *ARRAY_APPEND(files) = paths[index];
        }
    }
    for (size_t index = 0; index < files.count; index++) {
        *ARRAY_APPEND(profile->inputs) = intern_string(&profile->strings, files.items[index]);
    }
    free(files.items);
    return listed;
}

static bool refuse_mixture(const struct input *first, const struct input *other) {
    if (first->kind == INPUT_FOLDED || other->kind == INPUT_FOLDED) {
        return message_error("cannot merge %s with %s: folded text does not say what it "
                             "measured. Convert the recording to folded text first",
                             first->path, other->path);
    }
    return message_error("cannot merge %s, which is %s, with %s, which is %s. Convert both to "
                         "pprof first",
                         first->path, input_kind_name(first->kind), other->path,
                         input_kind_name(other->kind));
}

static bool check_kinds(const struct reader *reader, struct builder *builder) {
    const struct profile_filter *filter = &builder->options->filter;
    const struct input *first = &reader->recordings.items[0].input;
    for (size_t index = 1; index < reader->recordings.count; index++) {
        const struct input *other = &reader->recordings.items[index].input;
        if (other->kind != first->kind) {
            return refuse_mixture(first, other);
        }
    }
    builder->profile->is_folded = first->kind == INPUT_FOLDED;
    if (first->kind == INPUT_PPROF || first->kind == INPUT_PERF_SCRIPT) {
        builder->profile->imported_from = input_kind_name(first->kind);
    }
    return first->kind != INPUT_FOLDED || (filter->from_ns == 0 && filter->until_ns == 0) ||
           message_error("%s is folded text, which has no times", first->path);
}

bool reader_open(struct reader *reader, struct builder *builder, const char *const *paths,
                 size_t count) {
    struct profile *profile = builder->profile;
    *reader = (struct reader){0};
    bool good = list_inputs(profile, paths, count);
    for (size_t index = 0; index < profile->inputs.count && good; index++) {
        struct input *input = &ARRAY_APPEND(reader->recordings)->input;
        good = input_open(input, profile->inputs.items[index]) && input_kind_find(input);
        input_put_aside(input);
    }
    return good && check_kinds(reader, builder);
}

bool reader_reopen(struct reader *reader, struct builder *builder, const struct reader *finished,
                   const struct profile *profile) {
    *reader = (struct reader){.keeps_sizes = true};
    bool good = true;
    for (size_t index = 0; index < finished->recordings.count && good; index++) {
        *ARRAY_APPEND(builder->profile->inputs) =
            intern_string(&builder->profile->strings, profile->inputs.items[index]);
        good = input_duplicate(&ARRAY_APPEND(reader->recordings)->input,
                               &finished->recordings.items[index].input);
    }
    return good && check_kinds(reader, builder);
}

/* Times count from the earliest start, and a parent may write later than its child. */
static void move_start(struct profile *profile, uint64_t start_real_ns) {
    if (profile->samples.count > 0) {
        uint64_t shift = profile->start_real_ns - start_real_ns;
        profile->first_ns += shift;
        profile->last_ns += shift;
        for (size_t index = 0; index < profile->timeline.count; index++) {
            profile->timeline.items[index].time_ns += shift;
        }
    }
    profile->start_real_ns = start_real_ns;
}

static bool survey(struct reader *reader, struct builder *builder, bool may_grow) {
    struct profile *profile = builder->profile;
    bool has_start = profile->events.count > 0;
    if (profile->imported_from != NULL) {
        return imports_survey(builder, reader->recordings.items, reader->recordings.count) &&
               event_choice_settle(builder, reader->recordings.items, reader->recordings.count,
                                   false);
    }
    for (size_t index = 0; index < reader->recordings.count && !profile->is_folded; index++) {
        struct recording *recording = &reader->recordings.items[index];
        bool surveyed = input_take_up(&recording->input) &&
                        (reader->keeps_sizes || input_measure(&recording->input)) &&
                        recording_survey(recording, builder, may_grow);
        input_put_aside(&recording->input);
        if (!surveyed) {
            return false;
        }
        if (recording->events.count > 0 &&
            (!has_start || recording->start_real_ns < profile->start_real_ns)) {
            move_start(profile, recording->start_real_ns);
            has_start = true;
        }
    }
    return event_choice_settle(builder, reader->recordings.items, reader->recordings.count,
                               may_grow);
}

/* All profiles of a set must meet the processes in the same order, so this does not go by event. */
static size_t *find_order(const struct reader *reader) {
    return piece_order_find(reader->recordings.items, reader->recordings.count);
}

static bool read_surveyed(struct reader *reader, struct builder *builder, bool may_grow) {
    size_t *order = find_order(reader);
    bool good = true;
    for (size_t index = 0; index < reader->recordings.count && good; index++) {
        struct recording *recording = &reader->recordings.items[order[index]];
        struct input *input = &recording->input;
        recording->presences = &reader->presences;
        recording->heap = &reader->heap;
        recording->locks = &reader->locks;
        good = input_take_up(input) &&
               (input->kind == INPUT_FOLDED ? folded_read(builder, input)
                                            : recording_read(recording, builder, may_grow));
        input_put_aside(input);
    }
    free(order);
    return good;
}

bool reader_poll(struct reader *reader, struct builder *builder) {
    /* No sample can be sorted by event until that is settled. */
    return survey(reader, builder, true) &&
           (builder->profile->event == NULL || builder->profile->imported_from != NULL ||
            read_surveyed(reader, builder, true));
}

static bool finish_heap(struct reader *reader, struct builder *builder) {
    size_t *order = find_order(reader);
    bool good = true;
    while (good && heap_totals_finish(&reader->heap, builder, &reader->presences)) {
        builder->weight_read = 0;
        for (size_t index = 0; index < reader->recordings.count && good; index++) {
            struct recording *recording = &reader->recordings.items[order[index]];
            good = input_take_up(&recording->input) && recording_replay(recording, builder);
            input_put_aside(&recording->input);
        }
    }
    free(order);
    return good;
}

bool reader_finish(struct reader *reader, struct builder *builder) {
    if (builder->profile->imported_from != NULL) {
        return reader_survey(reader, builder) &&
               imports_read(builder, reader->recordings.items, reader->recordings.count);
    }
    if (!reader_survey(reader, builder) || !read_surveyed(reader, builder, false)) {
        return false;
    }
    presences_extend(&reader->presences, builder);
    stuck_finish(&reader->locks, builder, &reader->presences);
    span_finish(builder->profile, &reader->presences, &reader->locks, &reader->heap);
    event_choice_warn(builder);
    return !heap_is_followed(builder) || finish_heap(reader, builder);
}

bool reader_survey(struct reader *reader, struct builder *builder) {
    return survey(reader, builder, false);
}

void reader_free(struct reader *reader) {
    for (size_t index = 0; index < reader->recordings.count; index++) {
        recording_free(&reader->recordings.items[index]);
    }
    free(reader->recordings.items);
    heap_free(&reader->heap);
    locks_free(&reader->locks);
    presences_free(&reader->presences);
}
