/* Compares two sets of runs, function by function, and says which changes are more than noise.
 *
 *     struct diff diff;
 *     if (diff_load(&diff, before_path, after_path, &load_options, &diff_options)) {
 *         ... diff.rows, diff.total, diff.notes, diff.sides[DIFF_BEFORE].runs ...
 *         diff_free(&diff);
 *     }
 *
 * All intervals of a diff hold together with DIFF_CONFIDENCE, so the number of functions is allowed
 * for. docs/diff.md has the method. A diff owns all that it points to. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_H

#include "tools/analysis/diff_types.h"

/* Each path is a recording, folded text, or a folder of runs. If it fails it says why, and leaves
 * nothing to free. */
bool diff_load(struct diff *diff, const char *before, const char *after,
               const struct load_options *load_options, const struct diff_options *options);
void diff_free(struct diff *diff);

/* The name by which a frame of a run's location is matched with the other side. To draw a side,
 * merge its runs' stacks by these names, each run weighing 1 / (its total * the number of runs). */
const char *diff_frame_name(const struct diff_run *run, const struct profile_location *location,
                            uint32_t frame);

/* NULL if nothing of that name has self weight. */
const struct diff_row *diff_find_row(const struct diff *diff, const char *name);

/* Whether the weight grew significantly, and by more than `limit`, a fraction of what it was. */
bool diff_total_regressed(const struct diff *diff, double limit);
bool diff_row_regressed(const struct diff *diff, const struct diff_row *row, double limit);

#endif
