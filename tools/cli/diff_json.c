#include <math.h>

#include "tools/base/json.h"
#include "tools/cli/diff_verdict.h"
#include "tools/cli/diff_view.h"

static void write_change(struct json *json, const struct diff_change *change) {
    json_double(json, "before", change->before);
    json_double(json, "after", change->after);
    json_double(json, "low", change->low);
    json_double(json, "high", change->high);
    json_bool(json, "significant", change->significant);
    json_double(json, "more_data", change->more_data > 0 ? change->more_data : NAN);
}

static void write_weight(struct json *json, const char *key, const struct diff_view *view,
                         const struct diff_change *change, bool regressed) {
    if (!view->diff->weights_compare) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    write_change(json, change);
    if (view->gate != NULL) {
        json_bool(json, "regression", regressed);
    }
    json_end_object(json);
}

static void write_side(struct json *json, const char *key, const struct diff_side *side) {
    json_begin_object(json, key);
    json_string(json, "path", side->path);
    json_unsigned(json, "runs", side->runs.count);
    json_unsigned(json, "samples", (uint64_t)round(side->samples));
    json_end_object(json);
}

static void write_figures(struct json *json, const struct diff_view *view, size_t row,
                          enum diff_scope scope) {
    const struct diff_figures *figures = &view->diff->rows.items[row].figures[scope];
    write_change(json, &figures->share);
    json_bool(json, "tested", figures->tested);
    write_weight(json, "weight", view, &figures->weight,
                 view->gate != NULL && scope == view->diff->options.scope &&
                     view->gate->row_regressed[row]);
}

static void write_rows(struct json *json, const struct diff_view *view) {
    const struct diff *diff = view->diff;
    size_t room = view->most_rows > 0 ? view->most_rows : SIZE_MAX;
    json_begin_array(json, "rows");
    for (size_t index = 0; index < diff->rows.count && room > 0; index++) {
        if (diff_has_weight(&diff->rows.items[index], diff->options.scope)) {
            json_begin_object(json, NULL);
            json_string(json, "name", diff->rows.items[index].name);
            write_figures(json, view, index, DIFF_SELF);
            json_begin_object(json, "total");
            write_figures(json, view, index, DIFF_TOTAL);
            json_end_object(json);
            json_end_object(json);
            room--;
        }
    }
    json_end_array(json);
}

void diff_write_json(const struct diff_view *view) {
    const struct diff *diff = view->diff;
    struct json json = {.out = stdout, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_string(&json, "event", diff->event);
    json_string(&json, "unit", diff->unit->name);
    json_double(&json, "confidence", DIFF_CONFIDENCE);
    json_unsigned(&json, "tested", diff->tested_rows[diff->options.scope]);
    write_side(&json, "before", &diff->sides[DIFF_BEFORE]);
    write_side(&json, "after", &diff->sides[DIFF_AFTER]);
    write_weight(&json, "total", view, &diff->total,
                 view->gate != NULL && view->gate->total_regressed);
    json_string(&json, "verdict", view->gate != NULL ? diff_verdict_word(view->gate) : NULL);
    write_rows(&json, view);
    json_begin_array(&json, "notes");
    for (size_t index = 0; index < diff->notes.count; index++) {
        json_string(&json, NULL, diff->notes.items[index].text);
    }
    json_end_array(&json);
    json_end_object(&json);
}
