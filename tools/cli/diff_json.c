#include <math.h>

#include "tools/base/json.h"
#include "tools/cli/diff.h"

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
    if (view->has_limit) {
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

void diff_write_json(const struct diff_view *view) {
    const struct diff *diff = view->diff;
    struct json json = {.out = stdout, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_string(&json, "event", diff->event);
    json_string(&json, "unit", diff->unit->name);
    json_double(&json, "confidence", DIFF_CONFIDENCE);
    json_unsigned(&json, "tested", diff->tested_rows);
    write_side(&json, "before", &diff->sides[DIFF_BEFORE]);
    write_side(&json, "after", &diff->sides[DIFF_AFTER]);
    write_weight(&json, "total", view, &diff->total, diff_total_regressed(diff, view->limit));
    json_begin_array(&json, "rows");
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        if (view->most_rows > 0 && index == view->most_rows) {
            break;
        }
        json_begin_object(&json, NULL);
        json_string(&json, "name", row->name);
        write_change(&json, &row->share);
        json_bool(&json, "tested", row->tested);
        write_weight(&json, "weight", view, &row->weight,
                     diff_row_regressed(diff, row, view->limit));
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_array(&json, "notes");
    for (size_t index = 0; index < diff->notes.count; index++) {
        json_string(&json, NULL, diff->notes.items[index].text);
    }
    json_end_array(&json);
    json_end_object(&json);
}
