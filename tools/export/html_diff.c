/* The page for a comparison: its two lanes are the sides. */
#include <stdlib.h>

#include "tools/export/flame_diff.h"
#include "tools/export/html_data.h"
#include "tools/export/html_page.h"

struct diff_page {
    struct flame_diff graph;
    struct html_cells cells;
};

static void write_change(struct json *json, const struct diff *diff, const struct diff_row *row) {
    char *weight = flame_diff_describe_weight(diff, &row->weight);
    json_begin_object(json, NULL);
    json_double(json, "before", row->share.before);
    json_double(json, "after", row->share.after);
    json_double(json, "low", row->share.low);
    json_double(json, "high", row->share.high);
    json_bool(json, "isSignificant", row->share.significant);
    json_bool(json, "isTested", row->tested);
    json_string(json, "weight", weight);
    json_end_object(json);
    free(weight);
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
    json_begin_array(json, "changes");
    json_null(json, NULL); /* for the root, whose name a function may have too */
    for (size_t index = 1; index < graph->flame.functions.count; index++) {
        const struct diff_row *row =
            diff_find_row(graph->diff, graph->flame.functions.items[index].name);
        if (row != NULL) {
            write_change(json, graph->diff, row);
        } else {
            json_null(json, NULL);
        }
    }
    json_end_array(json);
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
