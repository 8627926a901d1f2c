/* Compares two sets of runs, function by function, and says which changes are more than noise.
 *
 *     struct diff diff;
 *     if (diff_load(&diff, before_path, after_path, &load_options, &diff_options)) {
 *         ... diff.rows, diff.total, diff.notes, diff.sides[DIFF_BEFORE].runs ...
 *         diff_free(&diff);
 *     }
 *
 * All intervals of one scope hold together with DIFF_CONFIDENCE, so the number of functions is
 * allowed for. docs/diff.md has the method. A diff owns all that it points to. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_H

#include "tools/analysis/diff_types.h"

/* Each path is a recording, folded text, or a folder of runs. If it fails it says why, and leaves
 * nothing to free. */
bool diff_load(struct diff *diff, const char *before, const char *after,
               const struct load_options *load_options, const struct diff_options *options);
void diff_free(struct diff *diff);

/* NULL if nothing of that name has weight. */
const struct diff_row *diff_find_row(const struct diff *diff, const char *name);

/* The change by which a row is ranked and marked: that in its weight, or in its share. */
const struct diff_change *diff_judged(const struct diff *diff, const struct diff_row *row,
                                      enum diff_scope scope);

/* False for the self weight of a function that only calls others. */
bool diff_has_weight(const struct diff_row *row, enum diff_scope scope);

size_t diff_count_significant(const struct diff *diff, enum diff_scope scope);

static inline double diff_difference(const struct diff_change *change) {
    return change->after - change->before;
}

#endif
