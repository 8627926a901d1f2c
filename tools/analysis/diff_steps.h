/* The steps of diff_load, in their order. Only tools/analysis/diff*.c use them. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_STEPS_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_STEPS_H

#include "tools/analysis/diff_types.h"

/* Each text is kept once. */
__attribute__((format(printf, 3, 4))) void diff_note(struct diff *diff, bool is_warning,
                                                     const char *format, ...);

/* Loads the runs. Single runs keep their timelines. Says why if it fails. */
bool diff_read_runs(struct diff *diff, const char *const paths[DIFF_SIDES],
                    const struct load_options *options);

/* Finds each run's period and the diff's unit. Says why if the runs cannot be compared. */
bool diff_settle_units(struct diff *diff);

/* Whether a sample's weight was read from a clock, whatever the number of observations. */
bool diff_is_span(const struct profile *profile, const struct profile_sample *sample);

/* Gives the runs their stand-ins. */
void diff_match_modules(struct diff *diff);

/* How a row's share varied in the course of one run. */
struct diff_drift {
    double variance; /* of its share of the whole run */
    size_t freedom;  /* 0 if it could not be measured */
};

/* `row_by_sample` has an entry for each sample of the profile. The caller frees the result, which
 * has one for each row. */
struct diff_drift *diff_measure_drift(const struct profile *profile, const uint32_t *row_by_sample,
                                      size_t row_count);

/* By what factor the rows' margins, of `limit` standard errors, are too narrow: 1 or more. */
double diff_measure_scatter(const struct diff *diff, double limit);

/* The standard deviation, beyond sampling, of a function's change as a fraction of its own time; 0
 * if none shows. `sampling_variances` has the variance of that fraction for each tested row. */
double diff_measure_sway(const struct diff *diff, const double *sampling_variances);

/* Makes the rows, in the order of their ids in diff->names, and the total. */
void diff_compare(struct diff *diff);

/* Notes what the comparison cannot show. */
void diff_add_caveats(struct diff *diff);

#endif
