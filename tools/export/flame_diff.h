/* Differential flame graphs. Both sides share one tree, whose frames are matched as the diff
 * matches its rows. A flame_diff owns its tables until flame_diff_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_FLAME_DIFF_H
#define XAGENT_TOOLS_EXPORT_FLAME_DIFF_H

#include <stdio.h>

#include "tools/analysis/diff.h"
#include "tools/export/flame.h"
#include "tools/export/flame_heading.h"

/* What the weights of one side add up to, so that they are shares. */
#define FLAME_DIFF_WHOLE 1e12

struct flame_diff {
    const struct diff *diff;
    struct flame flame;
    struct flame_heading heading;
    uint64_t *self[DIFF_SIDES]; /* by node */
};

void flame_diff_build(struct flame_diff *graph, const struct diff *diff);
void flame_diff_free(struct flame_diff *graph);

/* "CPU time 1.20 s → 1.31 s (+9.2%, significant)", or NULL if the sides' units differ. The caller
 * frees it. */
char *flame_diff_describe_weight(const struct diff *diff, const struct diff_change *weight);

/* These say why if they fail. The caller checks the stream for errors, and closes it. */
bool html_diff_write(const struct diff *diff, FILE *out);
bool svg_diff_write(const struct diff *diff, FILE *out);

#endif
