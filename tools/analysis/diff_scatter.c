/* Some noise lasts a whole run, so that no part of the run shows it: where the code was loaded, or
 * how a short loop beats against the sampling clock. It does show between two runs, as most
 * functions of a program do not change. If those scatter more than their margins allow, the margins
 * are too narrow (the "genomic control" of genetics).
 *
 * Other noise is in proportion to a function's time, as when a neighbour fills the cache. In small
 * functions it drowns in the sampling error, so it is measured apart, on the largest ones. */
#include <math.h>
#include <stdlib.h>

#include "tools/analysis/diff_steps.h"

enum { LEAST_WITNESSES = 30, LARGE_WITNESSES = 21 };

/* Three quarters of a normal variable's values are no larger than this. */
#define QUANTILE 0.75
#define NORMAL_AT_QUANTILE 1.1503
/* More than this is taken to mean that most functions did change. */
#define MOST_SCATTER 2.0
#define MOST_SWAY 0.1
/* Up to six of the large witnesses may really change. */
#define SWAY_QUANTILE 0.69
#define NORMAL_AT_SWAY_QUANTILE 1.0152
/* Sampling alone moves the large witnesses by this many times its error once in 100 comparisons. */
#define TELLING_SWAY 1.65

static int compare_numbers(const void *left_pointer, const void *right_pointer) {
    double left = *(const double *)left_pointer;
    double right = *(const double *)right_pointer;
    return (left > right) - (left < right);
}

static double quantile(double *values, size_t count, double fraction) {
    qsort(values, count, sizeof(*values), compare_numbers);
    return values[(size_t)((double)count * fraction)];
}

static bool is_witness(const struct diff_row *row) {
    return row->tested && row->share.before > 0 && row->share.after > 0;
}

/* Finds the witnesses with the most effective samples. False if there are too few. */
static bool find_large_witnesses(const struct diff *diff, const double *sampling_variances,
                                 size_t ids[LARGE_WITNESSES]) {
    double sizes[LARGE_WITNESSES] = {0};
    for (size_t id = 0; id < diff->rows.count; id++) {
        double size = is_witness(&diff->rows.items[id]) ? 1 / sampling_variances[id] : 0;
        for (size_t place = LARGE_WITNESSES; place > 0 && size > sizes[place - 1]; place--) {
            if (place < LARGE_WITNESSES) {
                sizes[place] = sizes[place - 1];
                ids[place] = ids[place - 1];
            }
            sizes[place - 1] = size;
            ids[place - 1] = id;
        }
    }
    return sizes[LARGE_WITNESSES - 1] > 0;
}

double diff_measure_sway(const struct diff *diff, const double *sampling_variances) {
    size_t ids[LARGE_WITNESSES] = {0};
    if (!find_large_witnesses(diff, sampling_variances, ids)) {
        return 0;
    }
    double moves[LARGE_WITNESSES];
    double ratios[LARGE_WITNESSES];
    double excesses[LARGE_WITNESSES];
    for (size_t index = 0; index < LARGE_WITNESSES; index++) {
        const struct diff_change *share = &diff->rows.items[ids[index]].share;
        moves[index] = ratios[index] = log(share->after / share->before);
    }
    double common = quantile(ratios, LARGE_WITNESSES, 0.5);
    for (size_t index = 0; index < LARGE_WITNESSES; index++) {
        double error = (moves[index] - common) / NORMAL_AT_SWAY_QUANTILE;
        ratios[index] = error * error / sampling_variances[ids[index]];
        excesses[index] = error * error - sampling_variances[ids[index]];
    }
    if (quantile(ratios, LARGE_WITNESSES, SWAY_QUANTILE) < TELLING_SWAY * TELLING_SWAY) {
        return 0;
    }
    return fmin(sqrt(quantile(excesses, LARGE_WITNESSES, SWAY_QUANTILE)), MOST_SWAY);
}

double diff_measure_scatter(const struct diff *diff, double limit) {
    double *values = memory_zeroed(diff->rows.count, sizeof(*values));
    size_t count = 0;
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        if (is_witness(row)) {
            values[count++] = row->share.after / row->share.before;
        }
    }
    if (count < LEAST_WITNESSES) {
        free(values);
        return 1;
    }
    /* When one function grows, the shares of all others shrink by one factor. That is no noise. */
    double common = quantile(values, count, 0.5);
    count = 0;
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_change *share = &diff->rows.items[index].share;
        if (is_witness(&diff->rows.items[index])) {
            double error = (share->high - share->low) / (2 * limit);
            values[count++] = fabs(share->after - common * share->before) / error;
        }
    }
    double scatter = quantile(values, count, QUANTILE) / NORMAL_AT_QUANTILE;
    free(values);
    return fmin(fmax(scatter, 1), MOST_SCATTER);
}
