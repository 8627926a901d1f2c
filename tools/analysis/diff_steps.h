/* The steps of diff_load, in their order. Only tools/analysis/diff*.c use them. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_STEPS_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_STEPS_H

#include "tools/analysis/diff_types.h"

/* Each text is kept once. */
__attribute__((format(printf, 3, 4))) void diff_note(struct diff *diff, bool is_warning,
                                                     const char *format, ...);

/* Loads the runs. Says why if it fails. */
bool diff_read_runs(struct diff *diff, const char *const paths[DIFF_SIDES],
                    const struct load_options *options);

/* Finds each run's period, its samples' variances and the diff's unit. Says why if the runs cannot
 * be compared. */
bool diff_settle_units(struct diff *diff);

/* Rewrites the runs' frames, so that what matches the other side has one name and one function. */
void diff_match_names(struct diff *diff);

/* Makes the rows, in the order of their ids in diff->names, and the total. */
void diff_compare(struct diff *diff);

/* Notes what the comparison cannot show. */
void diff_add_caveats(struct diff *diff);

#endif
