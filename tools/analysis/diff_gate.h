/* Checks a comparison against a limit, and finds whom to blame. A gate owns its list until
 * diff_gate_free, and must not outlive its diff. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_GATE_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_GATE_H

#include "tools/analysis/diff.h"

struct diff_regression {
    const struct diff_row *row;
    const struct diff_change *weight; /* in the scope of the diff's options */
    /* Of a library's function: the program's own, under which most of it grew. Else NULL. */
    const char *caller;
    bool
        is_cause; /* most of its growth is in itself or in libraries, not in the program's others */
};

struct diff_gate {
    double limit; /* a fraction of what a weight was */
    bool total_regressed;
    ARRAY(struct diff_regression) regressions; /* causes first */
    bool *row_regressed;                       /* by row */
};

/* The diff's weights must compare. */
void diff_gate_check(struct diff_gate *gate, const struct diff *diff, double limit);
void diff_gate_free(struct diff_gate *gate);

static inline bool diff_gate_fails(const struct diff_gate *gate) {
    return gate->total_regressed || gate->regressions.count > 0;
}

#endif
