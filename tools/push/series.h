/* Bounds the distinct sets of labels that go to a server which makes a series of each. When there
 * are too many, the label with the most values is left out from then on, so a request's id goes
 * and its route stays. It starts with `most_sets` and all else 0. Not signal-safe.
 *
 * By default Pyroscope refuses uploads past 5,000 series. span_id, trace_id and profile_id make
 * no series, and always stay. */
#ifndef XAGENT_TOOLS_PUSH_SERIES_H
#define XAGENT_TOOLS_PUSH_SERIES_H

#include "tools/export/pprof.h"

struct series_limit {
    size_t most_sets;
    struct intern_table left_out; /* the keys */
    /* What was counted since the window of this time: */
    uint64_t since_ns;
    struct map sets;   /* by a hash */
    struct map values; /* by the hashes of key and value */
    struct intern_table keys;
    ARRAY(size_t) value_counts; /* by key */
};

/* Counts the labels of the samples that `options` select, and warns of each key that has to go. */
void series_limit_apply(struct series_limit *limit, const struct profile *window,
                        const struct pprof_options *options);

void series_limit_free(struct series_limit *limit);

#endif
