#include "tools/reader/load.h"

#include <stdlib.h>

#include "tools/base/message.h"
#include "tools/profile/allocators.h"
#include "tools/profile/candidates.h"
#include "tools/profile/filter.h"
#include "tools/profile/libraries.h"
#include "tools/profile/lock_calls.h"
#include "tools/profile/script_view.h"
#include "tools/profile/slices.h"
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

/* A range that needs the span has been refused by now, if it lies outside. */
static void warn_if_outside(struct builder *builder) {
    const struct profile_filter *filter = &builder->options->filter;
    const struct time_span *span = &builder->profile->span;
    if (filter->range.text != NULL && span->until_ns > 0 &&
        (filter->from_ns >= span->until_ns || filter->until_ns <= span->from_ns)) {
        char *explanation = time_range_explain_outside(&filter->range, span);
        builder_warn(builder, PROFILE_NOTE_READER, "%s", explanation);
        free(explanation);
    }
}

static void complete_before_naming(struct builder *builder) {
    const struct profile_filter *filter = &builder->options->filter;
    builder_end_reading(builder);
    warn_if_outside(builder);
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
    if (options->folds_libraries && profile->has_code_names) {
        libraries_fold(profile);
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

/* Reads the very bytes that `opened` will read, and keeps no sample. */
static bool find_span(struct time_span *span, const struct reader *opened,
                      const struct builder *first) {
    const struct load_options options = {.filter.from_ns = INT64_MAX,
                                         .event = first->options->event,
                                         .preferred_event = first->options->preferred_event};
    struct profile profile;
    struct builder builder;
    struct reader reader;
    message_skip_repeats();
    builder_start(&builder, &profile, &options);
    builder.is_for_set = first->is_for_set;
    bool is_read = reader_reopen(&reader, &builder, opened, first->profile) &&
                   reader_finish(&reader, &builder);
    *span = profile.span;
    reader_free(&reader);
    builder_free(&builder);
    profile_free(&profile);
    return is_read;
}

/* Opens the inputs, and does what has to wait for their span. `options` are the builder's. */
static bool open_inputs(struct reader *reader, struct builder *builder,
                        struct load_options *options, const char *const *paths, size_t path_count) {
    struct profile_filter *filter = &options->filter;
    bool needs_span = time_range_needs_span(&filter->range);
    struct time_span span;
    if (!reader_open(reader, builder, paths, path_count)) {
        return false;
    }
    if (!needs_span && options->timeline_rows == 0) {
        return true;
    }
    if (builder->profile->is_folded) {
        return message_error("%s is folded text, which has no times", paths[0]);
    }
    reader->keeps_sizes = true;
    if (!find_span(&span, reader, builder) ||
        (needs_span &&
         !time_range_place(&filter->range, &span, &filter->from_ns, &filter->until_ns))) {
        return false;
    }
    if (options->timeline_rows > 0) {
        builder->profile->grid = slices_plan(&span, filter, options->timeline_rows);
    }
    return true;
}

static bool load(struct profile *profile, const char *const *paths, size_t path_count,
                 const struct load_options *options,
                 bool (*take)(struct reader *reader, struct builder *builder)) {
    struct builder builder;
    struct reader reader;
    struct load_options placed = *options;
    builder_start(&builder, profile, &placed);
    bool loaded =
        open_inputs(&reader, &builder, &placed, paths, path_count) && take(&reader, &builder);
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
    if (chosen->options->skips_summaries) {
        return chosen->options->event == NULL && !event_type_is_summary(event);
    }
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
    struct load_options placed = *options;
    builder_start(&builder, &chosen, &placed);
    builder.is_for_set = true;
    bool is_read = open_inputs(&reader, &builder, &placed, paths, path_count) &&
                   reader_finish(&reader, &builder);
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
