#include "tools/push/series.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/base/units.h"
#include "tools/push/state_file.h"

/* A server counts only the series that are in use, so values may change slowly for ever. */
#define MEMORY_NS (3600 * UNITS_NS_PER_SECOND)

/* The server keeps these with the samples. */
static bool makes_series(const char *key) {
    return strcmp(key, "span_id") != 0 && strcmp(key, "trace_id") != 0 &&
           strcmp(key, "profile_id") != 0;
}

/* Returns the label's part of the hash of its set. */
static uint64_t count_label(struct series_limit *limit, const char *key, const char *value) {
    if (*value == '\0' || !makes_series(key) || intern_has(&limit->left_out, key)) {
        return 0;
    }
    uint32_t id = intern_id(&limit->keys, key, strlen(key));
    if (id == limit->value_counts.count) {
        ARRAY_APPEND(limit->value_counts);
    }
    uint64_t hash = state_file_hash(value);
    size_t known = limit->values.count;
    limit->value_counts.items[id] += map_intern(&limit->values, id, hash, known) == known;
    return map_hash(id, hash);
}

static void count_sample(struct series_limit *limit, const struct profile *window,
                         const struct profile_sample *sample, const struct pprof_options *options) {
    const struct profile_label_set *set = &window->label_sets.items[sample->labels];
    uint64_t hash = count_label(limit, "process", profile_sample_process(window, sample)->name);
    if (options->with_commands) {
        hash += count_label(limit, "command", profile_sample_command(window, sample));
    }
    if (!options->without_thread_names) {
        hash += count_label(limit, "thread", window->threads.items[sample->thread].name);
    }
    for (size_t index = 0; index < set->count; index++) {
        hash += count_label(limit, set->labels[index].key, set->labels[index].value);
    }
    map_set(&limit->sets, hash, 0, 0);
}

static void forget_counts(struct series_limit *limit) {
    map_free(&limit->sets);
    map_free(&limit->values);
    intern_free(&limit->keys);
    limit->value_counts.count = 0;
}

static void leave_out_most_varied(struct series_limit *limit) {
    size_t most = 0;
    for (size_t id = 1; id < limit->value_counts.count; id++) {
        most = limit->value_counts.items[id] > limit->value_counts.items[most] ? id : most;
    }
    const char *key = intern_string(&limit->left_out, limit->keys.entries.items[most].text);
    message_warning("the label %s is left out from now on, and its samples are sent without it: "
                    "there are more than %s sets of labels, and each is a series that counts "
                    "against the server's limit. To allow more, raise --label-sets",
                    key, units_count(limit->most_sets).text);
    forget_counts(limit);
}

void series_limit_apply(struct series_limit *limit, const struct profile *window,
                        const struct pprof_options *options) {
    uint64_t time_ns = window->start_real_ns + window->first_ns;
    if (time_ns > limit->since_ns + MEMORY_NS) {
        forget_counts(limit);
        limit->since_ns = time_ns;
    }
    const struct profile_sample *samples = &window->samples.items[options->first_sample];
    /* Only the whole window tells which label varies most. */
    for (;; leave_out_most_varied(limit)) {
        for (size_t index = 0; index < options->sample_count; index++) {
            count_sample(limit, window, &samples[index], options);
        }
        if (limit->sets.count <= limit->most_sets) {
            return;
        }
    }
}

void series_limit_free(struct series_limit *limit) {
    forget_counts(limit);
    free(limit->value_counts.items);
    intern_free(&limit->left_out);
}
