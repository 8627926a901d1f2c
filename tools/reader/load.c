#include "tools/reader/load.h"

#include <stdlib.h>

#include "tools/base/message.h"
#include "tools/profile/filter.h"
#include "tools/reader/reader.h"
#include "tools/reader/symbolize.h"

static int compare_moments(const void *left_pointer, const void *right_pointer) {
    const struct profile_moment *left = left_pointer;
    const struct profile_moment *right = right_pointer;
    if (left->time_ns != right->time_ns) {
        return left->time_ns < right->time_ns ? -1 : 1;
    }
    return (left->sample > right->sample) - (left->sample < right->sample);
}

bool profile_complete(struct builder *builder) {
    struct profile *profile = builder->profile;
    const struct profile_filter *filter = &builder->options->filter;
    builder_end_reading(builder);
    profile->is_filtered = filter_is_set(filter);
    filter_by_owner(profile, filter);
    symbolize_profile(builder);
    if (!filter_by_function(profile, filter)) {
        return false;
    }
    if (profile->timeline.count > 0) {
        qsort(profile->timeline.items, profile->timeline.count, sizeof(struct profile_moment),
              compare_moments);
    }
    return true;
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
