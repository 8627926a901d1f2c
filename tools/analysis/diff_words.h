/* The words and figures that every view of a comparison shares. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_WORDS_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_WORDS_H

#include "tools/analysis/diff.h"
#include "tools/base/units.h"

/* What goes beside any claim that rests on one run a side. */
#define DIFF_SINGLE_CAVEAT "one run a side cannot tell a change from a busy machine"

/* The size of a weight, in at most 8 columns: "1.23 s", "45.6M". */
struct units_text diff_amount_text(const struct diff *diff, double weight);
/* The same with a sign, unless it is 0. */
struct units_text diff_signed_text(const struct diff *diff, double weight);
/* "+12.3%", "21x", "new" or "gone". */
struct units_text diff_growth_text(const struct diff_change *change);

/* These are for what diff_judged gives: a weight, or a share, which changes by points. */
struct units_text diff_level_text(const struct diff *diff, double value);
struct units_text diff_step_text(const struct diff *diff, double difference);

/* The margin that decides: that towards no change. */
double diff_margin(const struct diff_change *change);

/* "significant", "not significant", or for single runs what may be said in place of the first. */
const char *diff_verdict_text(const struct diff *diff, const struct diff_change *change);
/* "time", "bytes" or "share": what is judged. */
const char *diff_judged_noun(const struct diff *diff);

/* The caller frees these. */

/* "1.20 s -> 1.31 s CPU time a run, +9.2% +-1.0%: significant". Weights must compare. */
char *diff_describe_total(const struct diff *diff, const char *arrow, const char *plus_minus);
/* "before.xag (1 run, 500 samples)". */
char *diff_describe_side(const struct diff_side *side);
/* "2 of 30 tested functions changed significantly in self time". */
char *diff_describe_count(const struct diff *diff, enum diff_scope scope);

#endif
