#include "tools/reader/load.h"

#include <stdlib.h>

#include "tools/base/message.h"
#include "tools/profile/allocators.h"
#include "tools/profile/candidates.h"
#include "tools/profile/filter.h"
#include "tools/profile/lock_calls.h"
#include "tools/profile/script_view.h"
#include "tools/profile/wrappers.h"
#include "tools/reader/reader.h"
#include "tools/reader/symbolize.h"
#include "tools/reader/symbolize_set.h"

static int compare_moments(const void *left_pointer, const void *right_pointer) {
    const struct profile_moment *left = left_pointer;
    const struct profile_moment *right = right_pointer;
    if (left->time_ns != right->time_ns) {
        return left->time_ns < right->time_ns ? -1 : 1;
    }
    return (left->sample > right->sample) - (left->sample < right->sample);
}

static void complete_before_naming(struct builder *builder) {
    const struct profile_filter *filter = &builder->options->filter;
    builder_end_reading(builder);
    if (builder->options->frames == FRAMES_SCRIPT && builder->profile->scripts.count == 0) {
        builder_warn(builder, PROFILE_NOTE_READER,
                     "--frames script found no Python frames, so all frames are shown.");
    }
    builder->profile->is_filtered = filter_is_set(filter);
    builder->profile->has_code_names = !builder->options->skip_symbols;
    builder->profile->charges_own_code =
        (builder->profile->event_type.is_heap || builder->profile->charges_own_code) &&
        !builder->options->innermost;
    filter_by_owner(builder->profile, filter);
}

bool profile_complete_named(struct profile *profile, const struct load_options *options) {
    wrappers_drop(profile);
    candidates_decide(profile);
    script_view_apply(profile, options->frames);
    if (profile->event_type.is_heap) {
        allocators_drop(profile);
    } else if (profile->event_type.is_lock) {
        lock_calls_drop(profile);
    }
    if (!filter_by_function(profile, &options->filter)) {
        return false;
    }
    if (profile->timeline.count > 0) {
        qsort(profile->timeline.items, profile->timeline.count, sizeof(struct profile_moment),
              compare_moments);
    }
    return true;
}

bool profile_complete(struct builder *builder) {
    complete_before_naming(builder);
    symbolize_profile(builder);
    return profile_complete_named(builder->profile, builder->options);
}

static bool load(struct profile *profile, const char *const *paths, size_t path_count,
                 const struct load_options *options,
                 bool (*take)(struct reader *reader, struct builder *builder)) {
    struct builder builder;
    struct reader reader;
    builder_start(&builder, profile, options);
    bool loaded = reader_open(&reader, &builder, paths, path_count) && take(&reader, &builder);
    reader_free(&reader);
    loaded = loaded && profile_complete(&builder);
    builder_free(&builder);
    message_progress_end();
    if (!loaded) {
        profile_free(profile);
    }
    return loaded;
}

bool profile_load(struct profile *profile, const char *const *paths, size_t path_count,
                  const struct load_options *options) {
    return load(profile, paths, path_count, options, reader_finish);
}

bool profile_survey(struct profile *profile, const char *const *paths, size_t path_count,
                    const char *event) {
    const struct load_options options = {.event = event, .skip_symbols = true};
    return load(profile, paths, path_count, &options, reader_survey);
}

static bool read_again(struct profile *profile, const char *event, const struct reader *finished,
                       const struct builder *first) {
    struct load_options options = *first->options;
    struct builder builder;
    struct reader reader;
    options.event = event;
    builder_start(&builder, profile, &options);
    builder.is_for_set = true;
    bool is_read = reader_reopen(&reader, &builder, finished, first->profile) &&
                   reader_finish(&reader, &builder);
    reader_free(&reader);
    if (is_read) {
        complete_before_naming(&builder);
    }
    builder_free(&builder);
    return is_read;
}

static bool belongs_to_set(const char *event, const struct builder *chosen) {
    return !chosen->options->only_locks || event_type_find(event).is_lock;
}

/* Reads the other profiles that the chosen one lists, and leaves its own place in the set empty. */
static bool read_others(struct profile_set *set, const struct reader *finished,
                        const struct builder *chosen) {
    const struct string_list *events = &chosen->profile->events;
    set->items = memory_zeroed(events->count > 0 ? events->count : 1, sizeof(*set->items));
    set->count = events->count == 0;
    for (size_t index = 0; index < events->count; index++) {
        if (events->items[index] == chosen->profile->event) {
            set->chosen = set->count++;
        } else if (belongs_to_set(events->items[index], chosen) &&
                   !read_again(&set->items[set->count++], events->items[index], finished, chosen)) {
            return false;
        }
    }
    return true;
}

/* A profile that is alone is named here; several are left to be named together. */
static bool read_set(struct profile_set *set, const char *const *paths, size_t path_count,
                     const struct load_options *options) {
    struct profile chosen;
    struct builder builder;
    struct reader reader;
    builder_start(&builder, &chosen, options);
    builder.is_for_set = true;
    bool is_read =
        reader_open(&reader, &builder, paths, path_count) && reader_finish(&reader, &builder);
    if (is_read) {
        complete_before_naming(&builder);
        is_read = read_others(set, &reader, &builder);
    }
    reader_free(&reader);
    if (is_read && set->count == 1) {
        symbolize_profile(&builder);
    }
    builder_free(&builder);
    if (is_read) {
        set->items[set->chosen] = chosen;
    } else {
        profile_free(&chosen);
    }
    return is_read;
}

bool profile_load_set(struct profile_set *set, const char *const *paths, size_t path_count,
                      const struct load_options *options) {
    *set = (struct profile_set){0};
    message_skip_repeats();
    bool loaded = read_set(set, paths, path_count, options);
    if (loaded && set->count > 1) {
        symbolize_set(set, options);
    }
    for (size_t index = 0; index < set->count && loaded; index++) {
        loaded = profile_complete_named(&set->items[index], options);
    }
    message_progress_end();
    if (!loaded) {
        profile_set_free(set);
    }
    return loaded;
}
