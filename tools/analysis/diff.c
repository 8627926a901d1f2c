#include "tools/analysis/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_steps.h"

/* A function's growth is a regression only from this fraction of the total on. */
#define LEAST_REGRESSION 0.005

struct diff_name {
    const char *name;
    size_t row;
};

void diff_note(struct diff *diff, bool is_warning, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    for (size_t index = 0; index < diff->notes.count; index++) {
        if (strcmp(diff->notes.items[index].text, text) == 0) {
            free(text);
            return;
        }
    }
    *ARRAY_APPEND(diff->notes) = (struct diff_note){text, is_warning};
}

static int compare_rows(const void *left_pointer, const void *right_pointer) {
    const struct diff_row *left = left_pointer;
    const struct diff_row *right = right_pointer;
    if (left->share.significant != right->share.significant) {
        return left->share.significant ? -1 : 1;
    }
    double left_size = fabs(left->share.after - left->share.before);
    double right_size = fabs(right->share.after - right->share.before);
    if (left_size != right_size) {
        return left_size > right_size ? -1 : 1;
    }
    return strcmp(left->name, right->name);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct diff_name *)left)->name, ((const struct diff_name *)right)->name);
}

static void order_rows(struct diff *diff) {
    if (diff->rows.count > 0) {
        qsort(diff->rows.items, diff->rows.count, sizeof(struct diff_row), compare_rows);
    }
    diff->rows_by_name = memory_zeroed(diff->rows.count, sizeof(struct diff_name));
    for (size_t index = 0; index < diff->rows.count; index++) {
        diff->rows_by_name[index] = (struct diff_name){diff->rows.items[index].name, index};
    }
    qsort(diff->rows_by_name, diff->rows.count, sizeof(struct diff_name), compare_names);
}

bool diff_load(struct diff *diff, const char *before, const char *after,
               const struct load_options *load_options, const struct diff_options *options) {
    *diff = (struct diff){.options = *options};
    const char *const paths[DIFF_SIDES] = {before, after};
    if (!diff_read_runs(diff, paths, load_options) || !diff_settle_units(diff)) {
        diff_free(diff);
        return false;
    }
    diff_match_modules(diff);
    diff_compare(diff);
    order_rows(diff);
    diff_add_caveats(diff);
    return true;
}

void diff_free(struct diff *diff) {
    for (struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t index = 0; index < side->runs.count; index++) {
            profile_free(&side->runs.items[index].profile);
        }
        free(side->runs.items);
        free(side->path);
    }
    for (size_t index = 0; index < diff->notes.count; index++) {
        free(diff->notes.items[index].text);
    }
    free(diff->notes.items);
    free(diff->rows.items);
    free(diff->rows_by_name);
    intern_free(&diff->names);
}

const struct diff_row *diff_find_row(const struct diff *diff, const char *name) {
    const struct diff_name key = {.name = name};
    const struct diff_name *found =
        bsearch(&key, diff->rows_by_name, diff->rows.count, sizeof(key), compare_names);
    return found != NULL ? &diff->rows.items[found->row] : NULL;
}

static bool grew(const struct diff_change *change, double limit) {
    return change->significant && change->after - change->before > limit * change->before;
}

bool diff_total_regressed(const struct diff *diff, double limit) {
    return grew(&diff->total, limit);
}

/* When everything slows by a little less than the limit, noise lifts some functions over it. So a
 * function must have gained on the others, or be over the limit with its whole interval. */
bool diff_row_regressed(const struct diff *diff, const struct diff_row *row, double limit) {
    const struct diff_change *weight = &row->weight;
    return grew(weight, limit) &&
           weight->after - weight->before >= fmin(limit, LEAST_REGRESSION) * diff->total.before &&
           (grew(&row->share, 0) || weight->low > limit * weight->before);
}
