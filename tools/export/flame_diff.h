/* Differential flame graphs. Both sides share one tree, whose frames are matched as the diff
 * matches its rows. A flame_diff owns its tables until flame_diff_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_FLAME_DIFF_H
#define XAGENT_TOOLS_EXPORT_FLAME_DIFF_H

#include <stdio.h>

#include "tools/analysis/diff.h"
#include "tools/export/flame.h"
#include "tools/export/flame_heading.h"

/* What the weights of one side add up to, so that they are shares. See flame_diff_whole. */
#define FLAME_DIFF_WHOLE 1e12

struct flame_diff {
    const struct diff *diff;
    struct flame flame;
    struct flame_heading heading;
    uint64_t *self[DIFF_SIDES]; /* by node */
};

void flame_diff_build(struct flame_diff *graph, const struct diff *diff);
void flame_diff_free(struct flame_diff *graph);

/* NULL for a level of processes, and for the root, whose name a function may have too. */
const struct diff_row *flame_diff_row(const struct flame_diff *graph,
                                      const struct flame_function *function);

/* What the root stands for on a side: its weight a run, or 1 where shares are judged. */
double flame_diff_whole(const struct diff *diff, int side);

/* "self time grew significantly", for a legend. The caller frees it. */
char *flame_diff_legend(const struct diff *diff, enum diff_scope scope, const char *verb);

/* "Self time, in all stacks: 20.0 ms → 120 ms (+500.0%); interval ...". The caller frees it. */
char *flame_diff_describe_row(const struct diff *diff, const struct diff_row *row,
                              enum diff_scope scope);

/* "significant", "too few samples to tell" and so on. */
const char *flame_diff_verdict(const struct diff *diff, const struct diff_row *row,
                               enum diff_scope scope);

/* These say why if they fail. The caller checks the stream for errors, and closes it. */
bool html_diff_write(const struct diff *diff, FILE *out);
bool svg_diff_write(const struct diff *diff, FILE *out);

#endif
