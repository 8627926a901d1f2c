/* The sampling margins of a heap comparison. Each sample states its own variance, which is 0 for a
 * block that could not be missed. Only tools/analysis/diff*.c use this. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_HEAP_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_HEAP_H

#include "tools/analysis/diff_tally.h"

/* The variance that a unit of the row's weight brings with it. `opposite` is the other side's row.
 */
double diff_heap_grain(const struct diff *diff, const struct tally *tally,
                       const struct tally_row *row, const struct tally_row *opposite);

/* Of the mean of a side's runs. `limit` is a normal limit. */
struct margins diff_heap_weight_margins(const struct diff *diff, const struct tally_row *row,
                                        double grain, double limit);
struct margins diff_heap_share_margins(const struct diff *diff, const struct tally *tally,
                                       const struct tally_row *row, double grain, double limit);

#endif
