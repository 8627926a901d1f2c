#include "tools/export/html_data.h"

#include <math.h>
#include <stdlib.h>

void html_data_write_unit(struct json *json, const struct unit_type *unit) {
    json_begin_object(json, "unit");
    json_bool(json, "isTime", unit->is_time);
    json_unsigned(json, "step", unit->step);
    json_begin_array(json, "symbols");
    for (size_t index = 0; index < COUNT_OF(unit->symbols) && unit->symbols[index] != NULL;
         index++) {
        json_string(json, NULL, unit->symbols[index]);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_heading(struct json *json, const struct flame_heading *heading) {
    json_string(json, "event", heading->event);
    json_bool(json, "isPeak", heading->is_peak);
    json_bool(json, "isBlocked", heading->is_blocked);
    json_string(json, "title", heading->title);
    json_string(json, "subtitle", heading->subtitle);
    json_string(json, "whyEmpty", heading->why_empty);
    html_data_write_unit(json, heading->unit);
    json_begin_array(json, "facts");
    for (size_t index = 0; index < heading->facts.count; index++) {
        json_begin_object(json, NULL);
        json_string(json, "title", heading->facts.items[index].title);
        json_string(json, "text", heading->facts.items[index].text);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "notes");
    for (size_t index = 0; index < heading->notes.count; index++) {
        json_begin_object(json, NULL);
        json_string(json, "text", heading->notes.items[index].text);
        json_bool(json, "isWarning", heading->notes.items[index].is_warning);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_functions(struct json *json, const struct flame *flame) {
    json_begin_array(json, "functions");
    for (size_t index = 0; index < flame->functions.count; index++) {
        const struct flame_function *function = &flame->functions.items[index];
        json_begin_object(json, NULL);
        json_string(json, "name", function->name);
        json_string(json, "qualifier", function->qualifier);
        json_string(json, "module", function->module);
        json_string(json, "kind", flame_kind_names[function->kind]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_instances(struct json *json, const struct flame *flame) {
    json_begin_array(json, "instanceNames");
    for (size_t index = 0; index < flame->instances.count; index++) {
        const struct flame_instance *instance = &flame->instances.items[index];
        bool is_plain = instance->name == flame->functions.items[instance->function].name;
        json_string(json, NULL, is_plain ? NULL : instance->name);
    }
    json_end_array(json);
}

/* A column compresses far better than the same numbers in rows. `value` may use `index`. */
#define WRITE_COLUMN_AS(write, json, key, array, value)          \
    do {                                                         \
        json_begin_array(json, key);                             \
        for (size_t index = 0; index < (array).count; index++) { \
            write(json, NULL, value);                            \
        }                                                        \
        json_end_array(json);                                    \
    } while (0)
#define WRITE_COLUMN(...) WRITE_COLUMN_AS(json_unsigned, __VA_ARGS__)
#define WRITE_REAL_COLUMN(...) WRITE_COLUMN_AS(write_rounded, __VA_ARGS__)

/* More digits would only make the page larger. */
static void write_rounded(struct json *json, const char *key, double value) {
    json_double(json, key, round(value * 1000) / 1000);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static void write_tree(struct json *json, const struct flame_tree *tree) {
    const struct flame_node *nodes = tree->nodes.items;
    WRITE_COLUMN(json, "nodeParentDistances", tree->nodes, index - nodes[index].parent);
    WRITE_COLUMN(json, "nodeSites", tree->nodes, nodes[index].site);
    WRITE_COLUMN(json, "nodeInlined", tree->nodes, nodes[index].inlined);
}

static double weight_of(const struct html_cells *cells, size_t index) {
    return cells->weighs_blocks ? cells->heap.items[index].estimate.blocks
                                : (double)cells->list.items[index].entry.weight;
}

/* Ratios repeat from cell to cell where sums would not. */
static void write_blocks(struct json *json, const struct html_cells *cells) {
    const struct html_heap_cell *heap = cells->heap.items;
    json_begin_object(json, "blocks");
    WRITE_REAL_COLUMN(json, "counts", cells->heap, heap[index].estimate.blocks);
    WRITE_REAL_COLUMN(json, "sizes", cells->heap,
                      exp(ratio(heap[index].estimate.log_sizes, heap[index].estimate.blocks)));
    WRITE_REAL_COLUMN(json, "youngPercents", cells->heap,
                      100 * ratio(heap[index].estimate.young_blocks, heap[index].estimate.blocks));
    WRITE_REAL_COLUMN(json, "dispersions", cells->heap,
                      ratio(heap[index].estimate.variance, weight_of(cells, index)));
    json_end_object(json);
    if (cells->is_live) {
        json_begin_object(json, "lives");
        WRITE_COLUMN(json, "areEarlier", cells->heap, heap[index].is_earlier);
        WRITE_COLUMN(json, "delays", cells->heap, heap[index].delay);
        WRITE_COLUMN(json, "lifetimes", cells->heap, heap[index].lifetime);
        json_end_object(json);
    }
}

static void write_cells(struct json *json, const struct html_cells *cells) {
    const struct html_cell *list = cells->list.items;
    json_unsigned(json, "startNs", cells->start_ns);
    json_unsigned(json, "sliceNs", cells->slice_ns);
    json_unsigned(json, "sliceCount", cells->slice_count);
    WRITE_COLUMN(json, "cellSlices", cells->list, list[index].slice);
    WRITE_COLUMN(json, "cellLanes", cells->list, list[index].entry.lane);
    WRITE_COLUMN(json, "cellNodes", cells->list, list[index].entry.node);
    if (cells->weighs_blocks) {
        WRITE_REAL_COLUMN(json, "cellWeights", cells->list, weight_of(cells, index));
    } else {
        WRITE_COLUMN(json, "cellWeights", cells->list, list[index].entry.weight);
    }
    if (cells->is_heap) {
        write_blocks(json, cells);
    }
}

void html_data_write_names(struct json *json, const struct flame *flame) {
    write_functions(json, flame);
    WRITE_COLUMN(json, "siteFunctions", flame->sites, flame->sites.items[index].function);
    WRITE_COLUMN(json, "siteInstances", flame->sites, flame->sites.items[index].instance);
    WRITE_COLUMN(json, "instanceFunctions", flame->instances,
                 flame->instances.items[index].function);
    write_instances(json, flame);
}

void html_data_write_profile(struct json *json, const struct flame_heading *heading,
                             const struct flame_tree *tree, const struct html_cells *cells) {
    json_begin_object(json, NULL);
    write_heading(json, heading);
    write_tree(json, tree);
    write_cells(json, cells);
    json_end_object(json);
}

void html_data_write_lane(struct json *json, const char *name, char *detail) {
    json_begin_object(json, NULL);
    json_string(json, "name", name);
    json_string(json, "detail", detail);
    json_end_object(json);
    free(detail);
}
