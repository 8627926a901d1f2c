#include "tools/analysis/diff_gate.h"

#include <math.h>
#include <stdlib.h>

#include "tools/analysis/charges.h"
#include "tools/profile/own_code.h"

/* A row's growth is a regression only from this fraction of the total on. */
#define LEAST_REGRESSION 0.005

/* The growth of one function's self weight under one function of the program's own. */
struct call {
    size_t callee; /* rows */
    size_t caller;
    double growth;
};

struct function {
    double growth; /* of the stacks in which it is the last of the program's own */
    const struct call *largest_call;
};

struct blame {
    const struct diff *diff;
    struct function *functions; /* by row, and a last one for those without weight */
    ARRAY(struct call) calls;
    struct map call_ids;
};

static bool grew(const struct diff_change *change, double limit) {
    return change->significant && diff_difference(change) > limit * change->before;
}

/* When everything slows by a little less than the limit, noise lifts some functions over it. So a
 * function must have gained on the others, or be over the limit with its whole interval. */
static bool regressed(const struct diff *diff, const struct diff_figures *figures, double limit) {
    const struct diff_change *weight = &figures->weight;
    return grew(weight, limit) &&
           diff_difference(weight) >= fmin(limit, LEAST_REGRESSION) * diff->total.before &&
           (grew(&figures->share, 0) || weight->low > limit * weight->before);
}

static size_t row_of(const struct diff *diff, const struct profile *profile,
                     const struct profile_frame *frame) {
    const struct diff_row *row =
        diff_find_row(diff, profile->functions.items[frame->function].name);
    return row != NULL ? (size_t)(row - diff->rows.items) : diff->rows.count;
}

static void add_call(struct blame *blame, struct call call) {
    uint32_t id = map_intern(&blame->call_ids, call.callee, call.caller, blame->calls.count);
    if (id == blame->calls.count) {
        *ARRAY_APPEND(blame->calls) = call;
    } else {
        blame->calls.items[id].growth += call.growth;
    }
}

/* `scale` turns a weight of this run into its part of a growth. */
static void add_run(struct blame *blame, const struct profile *profile, double scale) {
    struct own_code own;
    own_code_build(&own, profile);
    struct charge *charges = charges_find(profile);
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        struct charge charge = charges[sample->stack];
        const struct profile_location *leaf = profile_stack_location(profile, charge.stack);
        struct call call = {
            .callee = row_of(blame->diff, profile, &leaf->frames[charge.frame]),
            .caller = row_of(blame->diff, profile, own.sites[sample->stack].frame),
            .growth = scale * (double)sample->weight,
        };
        blame->functions[call.caller].growth += call.growth;
        if (call.callee != call.caller && sample->weight > 0) {
            add_call(blame, call);
        }
    }
    free(charges);
    own_code_free(&own);
}

static void find_blame(struct blame *blame) {
    for (int side = 0; side < DIFF_SIDES; side++) {
        const struct diff_side *source = &blame->diff->sides[side];
        double scale = (side == DIFF_AFTER ? 1 : -1) / (double)source->runs.count;
        for (size_t index = 0; index < source->runs.count; index++) {
            add_run(blame, &source->runs.items[index].profile, scale);
        }
    }
    for (size_t index = 0; index < blame->calls.count; index++) {
        const struct call *call = &blame->calls.items[index];
        const struct call **largest = &blame->functions[call->callee].largest_call;
        *largest = *largest == NULL || call->growth > (*largest)->growth ? call : *largest;
    }
}

/* False if it is not to blame: by total weight, a library's function is part of its caller. */
static bool explain(struct diff_regression *regression, const struct diff *diff,
                    const struct function *function) {
    double half = diff_difference(regression->weight) / 2;
    if (diff->options.scope == DIFF_TOTAL) {
        regression->is_cause = function->growth >= half;
        return regression->is_cause || !regression->row->is_library;
    }
    if (function->largest_call != NULL && function->largest_call->growth >= half) {
        regression->caller = diff->rows.items[function->largest_call->caller].name;
    }
    return true;
}

/* Causes by their size. Of their callers, the nearest grew most for what it was. */
static int compare_regressions(const void *left_pointer, const void *right_pointer) {
    const struct diff_regression *left = left_pointer;
    const struct diff_regression *right = right_pointer;
    if (left->is_cause != right->is_cause) {
        return left->is_cause ? -1 : 1;
    }
    double left_size = diff_difference(left->weight) / (left->is_cause ? 1 : left->weight->after);
    double right_size =
        diff_difference(right->weight) / (right->is_cause ? 1 : right->weight->after);
    if (left_size != right_size) {
        return left_size > right_size ? -1 : 1;
    }
    return (left->row > right->row) - (left->row < right->row);
}

void diff_gate_check(struct diff_gate *gate, const struct diff *diff, double limit) {
    *gate = (struct diff_gate){
        .limit = limit,
        .total_regressed = grew(&diff->total, limit),
        .row_regressed = memory_zeroed(diff->rows.count, sizeof(bool)),
    };
    struct blame blame = {
        .diff = diff, .functions = memory_zeroed(diff->rows.count + 1, sizeof(struct function))};
    bool has_functions = diff->options.key == TABLE_BY_FUNCTION;
    if (has_functions) {
        find_blame(&blame);
    }
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        const struct diff_figures *figures = &row->figures[diff->options.scope];
        struct diff_regression regression = {
            .row = row, .weight = &figures->weight, .is_cause = true};
        if (regressed(diff, figures, limit) &&
            (!has_functions || explain(&regression, diff, &blame.functions[index]))) {
            gate->row_regressed[index] = true;
            *ARRAY_APPEND(gate->regressions) = regression;
        }
    }
    if (gate->regressions.count > 0) {
        qsort(gate->regressions.items, gate->regressions.count, sizeof(struct diff_regression),
              compare_regressions);
    }
    map_free(&blame.call_ids);
    free(blame.calls.items);
    free(blame.functions);
}

void diff_gate_free(struct diff_gate *gate) {
    free(gate->regressions.items);
    free(gate->row_regressed);
}
