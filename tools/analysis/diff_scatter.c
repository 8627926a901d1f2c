/* Some noise lasts a whole run, so that no part of the run shows it: where the code was loaded, or
 * how a short loop beats against the sampling clock. It does show between two runs, as most
 * functions of a program do not change. If those scatter more than their margins allow, the margins
 * are too narrow (the "genomic control" of genetics). */
#include <math.h>
#include <stdlib.h>

#include "tools/analysis/diff_steps.h"

enum { LEAST_WITNESSES = 30 };

/* Three quarters of a normal variable's values are no larger than this. */
#define QUANTILE 0.75
#define NORMAL_AT_QUANTILE 1.1503
/* More than this is taken to mean that most functions did change. */
#define MOST_SCATTER 2.0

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
