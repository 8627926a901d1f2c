#include "tools/reader/load.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/profile/filter.h"
#include "tools/reader/folded.h"
#include "tools/reader/recording.h"
#include "tools/reader/symbolize.h"

struct source {
    struct input input;
    struct recording recording;
};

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

static bool survey(struct builder *builder, struct source *source, const char *path) {
    struct input *input = &source->input;
    bool surveyed = input_open(input, path) &&
                    (input->is_text || recording_survey(&source->recording, builder, input));
    input_put_aside(input);
    return surveyed;
}

static bool check_kinds(struct builder *builder, const struct source *sources, size_t count) {
    const struct profile_filter *filter = &builder->options->filter;
    const struct input *first = &sources[0].input;
    for (size_t index = 1; index < count; index++) {
        const struct input *other = &sources[index].input;
        if (other->is_text != first->is_text) {
            return message_error("cannot merge %s with %s: folded text does not say what it "
                                 "measured. Convert the recording to folded text first",
                                 first->path, other->path);
        }
    }
    builder->profile->is_folded = first->is_text;
    return !first->is_text || (filter->from_ns == 0 && filter->until_ns == 0) ||
           message_error("%s is folded text, which has no times to filter by", first->path);
}

static bool choose_event(struct builder *builder, const struct source *sources, size_t count) {
    struct profile *profile = builder->profile;
    const char *chosen = builder->options->event;
    const struct source *first = NULL;
    bool has_chosen = false;
    for (size_t index = 0; index < count; index++) {
        const struct recording *recording = &sources[index].recording;
        if (recording->event == NULL) {
            continue;
        }
        if (first == NULL || recording->start_real_ns < profile->start_real_ns) {
            profile->start_real_ns = recording->start_real_ns;
        }
        first = first != NULL ? first : &sources[index];
        has_chosen |= recording->has_chosen_event;
        if (chosen == NULL && recording->event != first->recording.event) {
            return message_error("cannot merge different events: %s measured %s, and %s measured "
                                 "%s. Read them one at a time, or choose with --event",
                                 first->input.path, first->recording.event,
                                 sources[index].input.path, recording->event);
        }
    }
    const char *event = first != NULL ? first->recording.event : "unknown";
    if (chosen != NULL && !has_chosen) {
        return message_error("no process measured %s; the first one measured %s", chosen, event);
    }
    profile->event = intern_string(&profile->strings, chosen != NULL ? chosen : event);
    profile->event_type = event_type_find(profile->event);
    profile->unit = profile->is_folded ? &unit_count : &unit_nanoseconds;
    if (first != NULL) {
        *ARRAY_APPEND(profile->events) = profile->event;
    }
    return true;
}

static bool read_source(struct builder *builder, struct source *source) {
    struct input *input = &source->input;
    return input_take_up(input) &&
           (input->is_text ? folded_read(builder, input)
                           : recording_read(&source->recording, builder, input));
}

static bool read_inputs(struct builder *builder) {
    struct profile *profile = builder->profile;
    struct source *sources = memory_zeroed(profile->inputs.count, sizeof(*sources));
    size_t count = 0;
    bool good = true;
    for (; count < profile->inputs.count && good; count++) {
        good = survey(builder, &sources[count], profile->inputs.items[count]);
    }
    good = good && check_kinds(builder, sources, count) && choose_event(builder, sources, count);
    for (size_t index = 0; index < count; index++) {
        good = good && read_source(builder, &sources[index]);
        input_close(&sources[index].input);
        recording_free(&sources[index].recording);
    }
    free(sources);
    builder_end_reading(builder);
    return good;
}

static int compare_moments(const void *left_pointer, const void *right_pointer) {
    const struct profile_moment *left = left_pointer;
    const struct profile_moment *right = right_pointer;
    if (left->time_ns != right->time_ns) {
        return left->time_ns < right->time_ns ? -1 : 1;
    }
    return (left->sample > right->sample) - (left->sample < right->sample);
}

bool profile_load(struct profile *profile, const char *const *paths, size_t path_count,
                  const struct load_options *options) {
    struct builder builder;
    builder_start(&builder, profile, options);
    profile->is_filtered = filter_is_set(&options->filter);
    bool loaded = list_inputs(profile, paths, path_count) && read_inputs(&builder);
    if (loaded) {
        filter_by_owner(profile, &options->filter);
        symbolize_profile(&builder);
        loaded = filter_by_function(profile, &options->filter);
    }
    if (loaded && profile->timeline.count > 0) {
        qsort(profile->timeline.items, profile->timeline.count, sizeof(struct profile_moment),
              compare_moments);
    }
    builder_free(&builder);
    message_progress_end();
    if (!loaded) {
        profile_free(profile);
    }
    return loaded;
}
