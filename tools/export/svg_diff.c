/* A static differential flame graph. A width is the mean of both sides, so that stacks
 * which came or went are all seen. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_words.h"
#include "tools/base/text.h"
#include "tools/export/flame_diff.h"
#include "tools/export/svg_graph.h"

enum shade { GREW, SHRANK, CALLEES_GREW, CALLEES_SHRANK, SAME, SHADES };
enum { LEAST_NAME_COLUMNS = 8 };

static const struct svg_look looks[SHADES] = {
    [GREW] = {0xf7736e, true},          [SHRANK] = {0x6aacf7, true},
    [CALLEES_GREW] = {0xfddad8, false}, [CALLEES_SHRANK] = {0xd6e7fd, false},
    [SAME] = {0xe7e5e4, false},
};

struct sides {
    struct flame_diff graph;
    uint64_t *totals[DIFF_SIDES];
};

static const struct diff_row *row_of(const struct sides *sides, uint32_t node) {
    return flame_diff_row(&sides->graph, flame_node_function(&sides->graph.flame, node));
}

/* In the terms of diff_judged. It has no interval. */
static struct diff_change frame_change(const struct sides *sides, uint32_t node,
                                       enum diff_scope scope) {
    uint64_t *const *weights = scope == DIFF_SELF ? sides->graph.self : sides->totals;
    double levels[DIFF_SIDES];
    for (int side = 0; side < DIFF_SIDES; side++) {
        levels[side] = (double)weights[side][node] / FLAME_DIFF_WHOLE *
                       flame_diff_whole(sides->graph.diff, side);
    }
    return (struct diff_change){.before = levels[DIFF_BEFORE], .after = levels[DIFF_AFTER]};
}

/* Functions are tested, not frames. A frame has part in its function's change if it moved the same
 * way. One that is no function goes by the whole. */
static enum shade shade_of(const struct sides *sides, uint32_t node) {
    const struct diff *diff = sides->graph.diff;
    const struct diff_row *row = row_of(sides, node);
    for (int scope = row != NULL ? DIFF_SELF : DIFF_TOTAL; scope < DIFF_SCOPES; scope++) {
        const struct diff_change *tested =
            row != NULL ? diff_judged(diff, row, scope) : &diff->total;
        struct diff_change own = frame_change(sides, node, scope);
        if (tested->significant && (row != NULL || !diff->by_share) &&
            diff_difference(&own) * diff_difference(tested) > 0) {
            return (scope == DIFF_SELF ? GREW : CALLEES_GREW) + (own.after < own.before);
        }
    }
    return SAME;
}

static struct svg_look look_of_change(const struct svg_graph *graph, uint32_t node) {
    return looks[shade_of(graph->context, node)];
}

/* A long label loses its outer scopes. Without any, it loses its end, so the change goes first. */
static char *label_change(const struct svg_graph *graph, uint32_t node, size_t columns) {
    const struct sides *sides = graph->context;
    const struct diff *diff = sides->graph.diff;
    const char *name = flame_node_function(graph->flame, node)->name;
    struct diff_change change = frame_change(sides, node, DIFF_TOTAL);
    struct units_text step = diff_step_text(diff, diff_difference(&change));
    struct units_text growth = diff_growth_text(&change);
    size_t needed = text_width(name) + strlen(" ") + strlen(step.text);
    if (shade_of(sides, node) == SAME) {
        return memory_copy_string(name);
    }
    if (!diff->by_share && needed + strlen(" ()") + strlen(growth.text) <= columns) {
        return memory_format("%s %s (%s)", name, step.text, growth.text);
    }
    if (needed <= columns || strstr(name, "::") != NULL) {
        return memory_format("%s %s", name, step.text);
    }
    return strlen(step.text) + LEAST_NAME_COLUMNS < columns
               ? memory_format("%s %s", step.text, name)
               : memory_copy_string(name);
}

static char *remark_on_change(const struct svg_graph *graph, uint32_t node) {
    const struct sides *sides = graph->context;
    const struct diff *diff = sides->graph.diff;
    const struct diff_row *row = row_of(sides, node);
    struct diff_change change = frame_change(sides, node, DIFF_TOTAL);
    char *text = memory_format("This frame: %s → %s", diff_level_text(diff, change.before).text,
                               diff_level_text(diff, change.after).text);
    for (int scope = 0; row != NULL && scope < DIFF_SCOPES; scope++) {
        if (diff_has_weight(row, scope)) {
            char *figures = flame_diff_describe_row(diff, row, scope);
            char *longer =
                memory_format("%s\n%s: %s", text, figures, flame_diff_verdict(diff, row, scope));
            free(figures);
            free(text);
            text = longer;
        }
    }
    return text;
}

bool svg_diff_write(const struct diff *diff, FILE *out) {
    struct sides sides;
    flame_diff_build(&sides.graph, diff);
    const struct flame *flame = &sides.graph.flame;
    size_t count = flame->tree.nodes.count;
    uint64_t *widths = memory_zeroed(count, sizeof(*widths));
    double largest =
        fmax(1, fmax(flame_diff_whole(diff, DIFF_BEFORE), flame_diff_whole(diff, DIFF_AFTER)));
    for (int side = 0; side < DIFF_SIDES; side++) {
        sides.totals[side] = memory_zeroed(count, sizeof(uint64_t));
        memcpy(sides.totals[side], sides.graph.self[side], count * sizeof(uint64_t));
        flame_sum(&flame->tree, sides.totals[side]);
        double scale = flame_diff_whole(diff, side) / largest;
        for (size_t node = 0; node < count; node++) {
            widths[node] += (uint64_t)((double)sides.totals[side][node] * scale);
        }
    }
    struct svg_legend_entry legend[SHADES] = {
        [SAME] = {"no change shown. Widths are the mean of both sides.", looks[SAME]}};
    char *texts[SAME];
    for (int shade = 0; shade < SAME; shade++) {
        texts[shade] =
            flame_diff_legend(diff, shade < CALLEES_GREW ? DIFF_SELF : DIFF_TOTAL,
                              shade == GREW || shade == CALLEES_GREW ? "grew" : "shrank");
        legend[shade] = (struct svg_legend_entry){texts[shade], looks[shade]};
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
        .label = label_change,
    };
    svg_graph_write(&graph, out);
    for (int shade = 0; shade < SAME; shade++) {
        free(texts[shade]);
    }
    free(widths);
    free(sides.totals[DIFF_BEFORE]);
    free(sides.totals[DIFF_AFTER]);
    flame_diff_free(&sides.graph);
    return true;
}
