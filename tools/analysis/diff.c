#include "tools/analysis/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_steps.h"
#include "tools/profile/own_code.h"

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

const struct diff_change *diff_judged(const struct diff *diff, const struct diff_row *row,
                                      enum diff_scope scope) {
    return diff->by_share ? &row->figures[scope].share : &row->figures[scope].weight;
}

bool diff_has_weight(const struct diff_row *row, enum diff_scope scope) {
    return row->figures[scope].share.before > 0 || row->figures[scope].share.after > 0;
}

size_t diff_count_significant(const struct diff *diff, enum diff_scope scope) {
    size_t count = 0;
    for (size_t index = 0; index < diff->rows.count; index++) {
        count += diff_judged(diff, &diff->rows.items[index], scope)->significant;
    }
    return count;
}

static int compare_changes(const struct diff_change *left, const struct diff_change *right) {
    if (left->significant != right->significant) {
        return left->significant ? -1 : 1;
    }
    double left_size = fabs(diff_difference(left));
    double right_size = fabs(diff_difference(right));
    return (left_size < right_size) - (left_size > right_size);
}

static int compare_rows(const void *left_pointer, const void *right_pointer, void *context) {
    const struct diff *diff = context;
    const struct diff_row *left = left_pointer;
    const struct diff_row *right = right_pointer;
    for (int scope = diff->options.scope; scope >= DIFF_SELF; scope--) {
        int order =
            compare_changes(diff_judged(diff, left, scope), diff_judged(diff, right, scope));
        if (order != 0) {
            return order;
        }
    }
    return strcmp(left->name, right->name);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct diff_name *)left)->name, ((const struct diff_name *)right)->name);
}

static void order_rows(struct diff *diff) {
    if (diff->rows.count > 0) {
        qsort_r(diff->rows.items, diff->rows.count, sizeof(struct diff_row), compare_rows, diff);
    }
    diff->rows_by_name = memory_zeroed(diff->rows.count, sizeof(struct diff_name));
    for (size_t index = 0; index < diff->rows.count; index++) {
        diff->rows_by_name[index] = (struct diff_name){diff->rows.items[index].name, index};
    }
    qsort(diff->rows_by_name, diff->rows.count, sizeof(struct diff_name), compare_names);
}

static void clear_own_functions(struct diff *diff, const struct profile *profile) {
    struct own_code own;
    own_code_build(&own, profile);
    for (size_t index = 0; index < profile->locations.count; index++) {
        const struct profile_location *location = &profile->locations.items[index];
        for (uint32_t depth = 0; depth < location->frame_count; depth++) {
            const struct profile_frame *frame = &location->frames[depth];
            const struct diff_row *row =
                diff_find_row(diff, profile->functions.items[frame->function].name);
            if (row != NULL && own_code_origin(&own, location, frame) == ORIGIN_OWN) {
                diff->rows.items[row - diff->rows.items].is_library = false;
            }
        }
    }
    own_code_free(&own);
}

static void mark_libraries(struct diff *diff) {
    for (size_t index = 0; index < diff->rows.count; index++) {
        diff->rows.items[index].is_library = true;
    }
    for (const struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t index = 0; index < side->runs.count; index++) {
            clear_own_functions(diff, &side->runs.items[index].profile);
        }
    }
}

bool diff_load(struct diff *diff, const char *before, const char *after,
               const struct load_options *load_options, const struct diff_options *options) {
    *diff = (struct diff){.options = *options};
    const char *const paths[DIFF_SIDES] = {before, after};
    if (!diff_read_runs(diff, paths, load_options) || !diff_settle_units(diff)) {
        diff_free(diff);
        return false;
    }
    diff->by_share = options->by_share || !diff->weights_compare;
    diff_match_names(diff);
    diff_compare(diff);
    order_rows(diff);
    if (options->scope == DIFF_TOTAL && options->key == TABLE_BY_FUNCTION) {
        mark_libraries(diff);
    }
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
