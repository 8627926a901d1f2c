/* The page for a comparison: its two lanes are the sides. */
#include <stdlib.h>

#include "tools/export/flame_diff.h"
#include "tools/export/html_data.h"
#include "tools/export/html_page.h"

struct diff_page {
    struct flame_diff graph;
    struct html_cells cells;
};

static void write_text(struct json *json, const char *key, char *text) {
    json_string(json, key, text);
    free(text);
}

static void write_figures(struct json *json, const struct diff_change *change) {
    json_double(json, "before", change->before);
    json_double(json, "after", change->after);
    json_double(json, "low", change->low);
    json_double(json, "high", change->high);
    json_bool(json, "isSignificant", change->significant);
}

static void write_changes(struct json *json, const char *key, const struct flame_diff *graph,
                          enum diff_scope scope) {
    const struct diff *diff = graph->diff;
    json_begin_array(json, key);
    for (size_t index = 0; index < graph->flame.functions.count; index++) {
        const struct diff_row *row = flame_diff_row(graph, &graph->flame.functions.items[index]);
        if (row == NULL || !diff_has_weight(row, scope)) {
            json_null(json, NULL);
            continue;
        }
        json_begin_object(json, NULL);
        write_figures(json, diff_judged(diff, row, scope));
        write_text(json, "figures", flame_diff_describe_row(diff, row, scope));
        json_string(json, "verdict", flame_diff_verdict(diff, row, scope));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_terms(struct json *json, const struct diff *diff) {
    json_begin_object(json, "comparison");
    if (!diff->by_share) {
        html_data_write_unit(json, diff->unit);
    }
    json_double(json, "before", flame_diff_whole(diff, DIFF_BEFORE));
    json_double(json, "after", flame_diff_whole(diff, DIFF_AFTER));
    json_bool(json, "isSignificant", diff->total.significant && !diff->by_share);
    json_begin_array(json, "legend");
    for (int scope = 0; scope < DIFF_SCOPES; scope++) {
        write_text(json, NULL, flame_diff_legend(diff, scope, "grew"));
        write_text(json, NULL, flame_diff_legend(diff, scope, "shrank"));
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_comparison(struct json *json, const void *context) {
    const struct diff_page *page = context;
    const struct flame_diff *graph = &page->graph;
    html_data_write_names(json, &graph->flame);
    json_unsigned(json, "firstShown", 0);
    json_begin_array(json, "profiles");
    html_data_write_profile(json, &graph->heading, &graph->flame.tree, &page->cells);
    json_end_array(json);
    json_begin_array(json, "lanes");
    html_data_write_lane(json, "before", memory_copy_string(""));
    html_data_write_lane(json, "after", memory_copy_string(""));
    json_end_array(json);
    json_begin_array(json, "files");
    json_end_array(json);
    write_changes(json, "changes", graph, DIFF_SELF);
    write_changes(json, "totalChanges", graph, DIFF_TOTAL);
    write_terms(json, graph->diff);
}

bool html_diff_write(const struct diff *diff, FILE *out) {
    struct diff_page page;
    struct flame_diff *graph = &page.graph;
    flame_diff_build(graph, diff);
    ARRAY(struct html_entry) entries = {0};
    for (uint32_t side = 0; side < DIFF_SIDES; side++) {
        for (uint32_t node = 0; node < graph->flame.tree.nodes.count; node++) {
            if (graph->self[side][node] > 0) {
                *ARRAY_APPEND(entries) = (struct html_entry){side, node, graph->self[side][node]};
            }
        }
    }
    html_cells_build(&page.cells, &graph->flame, &graph->heading,
                     (struct html_weights){.entries = entries.items,
                                           .count = entries.count,
                                           .limits = HTML_PAGE_LIMITS});
    bool is_written = html_page_write(out, write_comparison, &page);
    free(entries.items);
    html_cells_free(&page.cells);
    flame_diff_free(graph);
    return is_written;
}
