/* A static differential flame graph. A width is the mean of both sides' shares, so that stacks
 * which came or went are all seen. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/export/flame_diff.h"
#include "tools/export/svg_graph.h"

enum { GREW, SHRANK, WIDER, NARROWER, SAME };

static const struct svg_legend_entry legend[] = {
    [GREW] = {"self grew significantly", {0xf7736e, true}},
    [SHRANK] = {"self shrank significantly", {0x6aacf7, true}},
    [WIDER] = {"wider", {0xfddad8, false}},
    [NARROWER] = {"narrower", {0xd6e7fd, false}},
    [SAME] = {"about the same. Widths are the mean of both sides.", {0xe7e5e4, false}},
};
static const double LEAST_TINTED_CHANGE = 0.002;

struct sides {
    struct flame_diff graph;
    uint64_t *totals[DIFF_SIDES];
};

static const struct diff_row *row_of(const struct flame_diff *graph, uint32_t node) {
    const char *name = flame_node_function(&graph->flame, node)->name;
    return node != FLAME_ROOT ? diff_find_row(graph->diff, name) : NULL;
}

static double share_change(uint64_t *const weights[DIFF_SIDES], uint32_t node) {
    return ((double)weights[DIFF_AFTER][node] - (double)weights[DIFF_BEFORE][node]) /
           FLAME_DIFF_WHOLE;
}

/* Functions are tested, not frames. A frame has part in its function's change if its own self
 * weight moved the same way. */
static struct svg_look look_of_change(const struct svg_graph *graph, uint32_t node) {
    const struct sides *sides = graph->context;
    const struct diff_row *row = row_of(&sides->graph, node);
    double own = share_change(sides->graph.self, node);
    if (row != NULL && row->share.significant && own * (row->share.after - row->share.before) > 0) {
        return legend[own > 0 ? GREW : SHRANK].look;
    }
    double change = share_change(sides->totals, node);
    if (fabs(change) < LEAST_TINTED_CHANGE) {
        return legend[SAME].look;
    }
    return legend[change > 0 ? WIDER : NARROWER].look;
}

static char *remark_on_change(const struct svg_graph *graph, uint32_t node) {
    const struct sides *sides = graph->context;
    const struct diff_row *row = row_of(&sides->graph, node);
    char *here = memory_format("This frame: %.2f%% → %.2f%%",
                               100 * (double)sides->totals[DIFF_BEFORE][node] / FLAME_DIFF_WHOLE,
                               100 * (double)sides->totals[DIFF_AFTER][node] / FLAME_DIFF_WHOLE);
    if (row == NULL) {
        return here;
    }
    const char *doubt = row->tested ? "not significant" : "too few samples to tell";
    char *text = memory_format(
        "%s\nSelf, in all stacks: %.2f%% → %.2f%%; interval %+.2f to %+.2f points: %s", here,
        100 * row->share.before, 100 * row->share.after, 100 * row->share.low,
        100 * row->share.high, row->share.significant ? "significant" : doubt);
    free(here);
    return text;
}

bool svg_diff_write(const struct diff *diff, FILE *out) {
    struct sides sides;
    flame_diff_build(&sides.graph, diff);
    const struct flame *flame = &sides.graph.flame;
    size_t count = flame->tree.nodes.count;
    uint64_t *widths = memory_zeroed(count, sizeof(*widths));
    for (int side = 0; side < DIFF_SIDES; side++) {
        sides.totals[side] = memory_zeroed(count, sizeof(uint64_t));
        memcpy(sides.totals[side], sides.graph.self[side], count * sizeof(uint64_t));
        flame_sum(&flame->tree, sides.totals[side]);
        for (size_t node = 0; node < count; node++) {
            widths[node] += sides.totals[side][node];
        }
    }
    struct svg_graph graph = {
        .flame = flame,
        .heading = &sides.graph.heading,
        .totals = widths,
        .legend = legend,
        .legend_count = COUNT_OF(legend),
        .context = &sides,
        .look = look_of_change,
        .remark = remark_on_change,
    };
    svg_graph_write(&graph, out);
    free(widths);
    free(sides.totals[DIFF_BEFORE]);
    free(sides.totals[DIFF_AFTER]);
    flame_diff_free(&sides.graph);
    return true;
}
