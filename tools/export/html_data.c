#include "tools/export/html_data.h"

#include <stdlib.h>

static void write_unit(struct json *json, const struct unit_type *unit) {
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
    json_string(json, "title", heading->title);
    json_string(json, "subtitle", heading->subtitle);
    json_string(json, "whyEmpty", heading->why_empty);
    write_unit(json, heading->unit);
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
        json_string(json, "fullName",
                    function->full_name != function->name ? function->full_name : NULL);
        json_string(json, "qualifier", function->qualifier);
        json_string(json, "module", function->module);
        json_string(json, "kind", flame_kind_names[function->kind]);
        json_end_object(json);
    }
    json_end_array(json);
}

/* A column compresses far better than the same numbers in rows. `value` may use `index`. */
#define WRITE_COLUMN(json, key, array, value)                    \
    do {                                                         \
        json_begin_array(json, key);                             \
        for (size_t index = 0; index < (array).count; index++) { \
            json_unsigned(json, NULL, value);                    \
        }                                                        \
        json_end_array(json);                                    \
    } while (0)

static void write_tree(struct json *json, const struct flame_tree *tree) {
    const struct flame_node *nodes = tree->nodes.items;
    WRITE_COLUMN(json, "nodeParentDistances", tree->nodes, index - nodes[index].parent);
    WRITE_COLUMN(json, "nodeSites", tree->nodes, nodes[index].site);
    WRITE_COLUMN(json, "nodeInlined", tree->nodes, nodes[index].inlined);
}

static void write_cells(struct json *json, const struct html_cells *cells) {
    const struct html_cell *list = cells->list.items;
    json_unsigned(json, "startNs", cells->start_ns);
    json_unsigned(json, "sliceNs", cells->slice_ns);
    json_unsigned(json, "sliceCount", cells->slice_count);
    WRITE_COLUMN(json, "cellSlices", cells->list, list[index].slice);
    WRITE_COLUMN(json, "cellLanes", cells->list, list[index].entry.lane);
    WRITE_COLUMN(json, "cellNodes", cells->list, list[index].entry.node);
    WRITE_COLUMN(json, "cellWeights", cells->list, list[index].entry.weight);
}

void html_data_write_names(struct json *json, const struct flame *flame) {
    write_functions(json, flame);
    WRITE_COLUMN(json, "siteFunctions", flame->sites, flame->sites.items[index].function);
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
