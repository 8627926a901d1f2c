/* The intervals. Each is the wider of two: what sampling alone leaves open, and, with repeats,
 * what the spread between runs does. A change must pass both, so runs that happen to agree
 * closely prove no more than their samples can. If only one side is repeated, the other is taken
 * to vary as much.
 *
 * One run a side shows nothing of that spread, so a change between two single runs is never
 * called significant. On a busy machine, 12 of 17 pairs of equal sqlite3 runs marked some
 * function. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_heap.h"
#include "tools/analysis/diff_tally.h"

/* How the chance of any false finding is divided. A function's weight moves with its share, so the
 * two mostly err together, and the true risk is lower. */
#define SHARES_RISK ((1 - DIFF_CONFIDENCE) / 2)
#define WEIGHTS_RISK ((1 - DIFF_CONFIDENCE) / 4)
#define TOTAL_RISK ((1 - DIFF_CONFIDENCE) / 4)
/* With a margin of this much of a change, most comparisons find it. */
#define RESOLVING_MARGIN 0.8
#define LEAST_GRAIN 1e-6

enum { LEAST_SAMPLES = 10 };

/* Multiples of the data at hand. */
static const double growths[] = {1, 2, 3, 4, 6, 10, 15, 20, 30, 50, 100, 200, 500, 1000};

struct limits {
    double normal;
    double by_growth[COUNT_OF(growths)]; /* Student's, for the spread between runs */
};

struct comparison {
    struct diff *diff;
    enum diff_scope scope;
    const struct tally *tallies; /* by side */
    struct limits shares;
    struct limits weights;
};

struct evidence {
    struct series series[DIFF_SIDES];
    struct margins sampling[DIFF_SIDES];
    double grain[DIFF_SIDES]; /* what one sample adds to a run's value */
    double assumed; /* the part of the margin that --noise gives, and that no longer run narrows */
};

static struct limits find_limits(const struct diff *diff, double risk) {
    struct limits limits = {.normal = statistics_normal_limit(risk)};
    size_t runs = diff->sides[DIFF_BEFORE].runs.count + diff->sides[DIFF_AFTER].runs.count;
    for (size_t index = 0; diff->has_repeats && index < COUNT_OF(growths); index++) {
        limits.by_growth[index] = statistics_student_limit(risk, (double)runs * growths[index] - 2);
    }
    return limits;
}

static double run_error(const struct evidence *evidence) {
    const struct series *series = evidence->series;
    double level = (series[DIFF_BEFORE].mean + series[DIFF_AFTER].mean) / 2;
    if (level == 0 || series[DIFF_BEFORE].count + series[DIFF_AFTER].count == DIFF_SIDES) {
        return 0;
    }
    const double known[] = {level * evidence->grain[DIFF_BEFORE],
                            level * evidence->grain[DIFF_AFTER]};
    return statistics_difference_error(series, known);
}

static struct diff_change judge(const struct evidence *evidence, const struct limits *limits,
                                bool tested) {
    struct diff_change change = {.before = evidence->series[DIFF_BEFORE].mean,
                                 .after = evidence->series[DIFF_AFTER].mean};
    double difference = change.after - change.before;
    double error = run_error(evidence);
    struct margins sampling = statistics_difference_margins(evidence->sampling[DIFF_BEFORE],
                                                            evidence->sampling[DIFF_AFTER]);
    change.low = difference - fmax(sampling.below, limits->by_growth[0] * error);
    change.high = difference + fmax(sampling.above, limits->by_growth[0] * error);
    change.significant = tested && (change.low > 0 || change.high < 0);
    double towards_zero = difference > 0 ? sampling.below : sampling.above;
    double reducible =
        sqrt(fmax(0, towards_zero * towards_zero - evidence->assumed * evidence->assumed));
    for (size_t index = 1; tested && !change.significant && index < COUNT_OF(growths); index++) {
        double margin = fmax(reducible, limits->by_growth[index] * error) / sqrt(growths[index]);
        if (hypot(margin, evidence->assumed) < RESOLVING_MARGIN * fabs(difference)) {
            change.more_data = growths[index];
            break;
        }
    }
    return change;
}

static double summed_weight(const struct tally_row *row) {
    return row->weight.mean * (double)row->weight.count;
}

/* The weight of a row's typical sample. Where it has none, the other side shows how its samples
 * compare with the rest: those of [kernel] come from a slower clock. */
static double row_period(const struct tally tallies[DIFF_SIDES], int side, size_t id) {
    const struct tally *tally = &tallies[side];
    const struct tally *other = &tallies[DIFF_SIDES - 1 - side];
    if (tally->rows.items[id].estimate.variance > 0) {
        return tally->rows.items[id].estimate.variance / summed_weight(&tally->rows.items[id]);
    }
    double other_period =
        other->rows.items[id].estimate.variance / fmax(1, summed_weight(&other->rows.items[id]));
    return tally->period * fmax(1, other_period / other->period);
}

/* The number of equal, independent samples that would give the row's share as precisely. */
static double effective_samples(const struct tally tallies[DIFF_SIDES], int side, size_t id) {
    const struct tally *tally = &tallies[side];
    const struct tally_row *row = &tally->rows.items[id];
    double whole = summed_weight(&tally->whole);
    double rest = whole - summed_weight(row);
    double rest_period = rest >= tally->period
                             ? (tally->whole.estimate.variance - row->estimate.variance) / rest
                             : 0;
    double period = (1 - row->share.mean) * row_period(tallies, side, id) +
                    row->share.mean * fmax(rest_period, tally->period);
    return whole / period * fmin(1, tally->evenness);
}

static double total_margin(const struct diff *diff, const struct tally *tally, double limit) {
    double assumed = diff->has_repeats ? 0 : diff->options.noise * tally->whole.weight.mean;
    return limit * sqrt(tally->total_variance + assumed * assumed);
}

/* A grain must be positive, even where figures are exact. */
static void weigh_heap_row(const struct comparison *comparison, int side, size_t id,
                           struct evidence *shares, struct evidence *weights) {
    const struct diff *diff = comparison->diff;
    const struct tally *tally = &comparison->tallies[side];
    const struct tally_row *row = &tally->rows.items[id];
    double grain = diff_heap_grain(diff, tally, row,
                                   &comparison->tallies[DIFF_SIDES - 1 - side].rows.items[id]);
    shares->sampling[side] =
        diff_heap_share_margins(diff, tally, row, grain, comparison->shares.normal);
    weights->sampling[side] =
        diff_heap_weight_margins(diff, row, grain, comparison->weights.normal);
    weights->grain[side] = fmax(grain, LEAST_GRAIN);
    shares->grain[side] = weights->grain[side] / fmax(1, tally->whole.weight.mean);
}

static void compare_row(const struct comparison *comparison, struct diff_figures *result,
                        size_t id) {
    const struct diff *diff = comparison->diff;
    struct evidence shares = {0};
    struct evidence weights = {0};
    for (int side = 0; side < DIFF_SIDES; side++) {
        const struct tally *tally = &comparison->tallies[side];
        const struct tally_row *row = &tally->rows.items[id];
        shares.series[side] = row->share;
        weights.series[side] = row->weight;
        if (diff->has_variances) {
            weigh_heap_row(comparison, side, id, &shares, &weights);
            continue;
        }
        double samples = effective_samples(comparison->tallies, side, id);
        shares.sampling[side] =
            statistics_share_margins(row->share.mean, samples, comparison->shares.normal);
        shares.grain[side] = (double)row->share.count / samples;

        double total = tally->whole.weight.mean;
        struct margins own =
            statistics_share_margins(row->share.mean, samples, comparison->weights.normal);
        double common = row->share.mean * total_margin(diff, tally, comparison->weights.normal);
        weights.sampling[side] =
            (struct margins){hypot(own.below * total, common), hypot(own.above * total, common)};
        weights.grain[side] = shares.grain[side] * total;
    }
    result->share = judge(&shares, &comparison->shares, result->tested);
    result->share.low = fmax(result->share.low, -1);
    result->share.high = fmin(result->share.high, 1);
    if (!diff->has_repeats) {
        weights.assumed = comparison->weights.normal * diff->options.noise *
                          hypot(weights.series[DIFF_BEFORE].mean, weights.series[DIFF_AFTER].mean);
    }
    if (diff->weights_compare) {
        result->weight = judge(&weights, &comparison->weights, result->tested);
    }
}

static void compare_rows(struct comparison *comparison, bool tested, size_t family) {
    struct diff *diff = comparison->diff;
    comparison->shares = find_limits(diff, SHARES_RISK / fmax(1, (double)family));
    comparison->weights = find_limits(diff, WEIGHTS_RISK / fmax(1, (double)family));
    for (size_t id = 0; id < diff->rows.count; id++) {
        struct diff_figures *figures = &diff->rows.items[id].figures[comparison->scope];
        if (figures->tested == tested) {
            compare_row(comparison, figures, id);
        }
    }
}

static void compare_totals(struct diff *diff, const struct tally tallies[DIFF_SIDES]) {
    struct limits limits = find_limits(diff, TOTAL_RISK);
    struct evidence totals = {0};
    for (int side = 0; side < DIFF_SIDES; side++) {
        double margin = total_margin(diff, &tallies[side], limits.normal);
        totals.series[side] = tallies[side].whole.weight;
        totals.sampling[side] = (struct margins){margin, margin};
        totals.grain[side] = tallies[side].total_variance * (double)totals.series[side].count /
                             totals.series[side].mean;
        if (diff->has_variances) {
            double grain = diff_heap_grain(diff, &tallies[side], &tallies[side].whole,
                                           &tallies[DIFF_SIDES - 1 - side].whole);
            totals.grain[side] = fmax(grain, LEAST_GRAIN);
            totals.sampling[side] =
                diff_heap_weight_margins(diff, &tallies[side].whole, grain, limits.normal);
        }
    }
    diff->total = judge(&totals, &limits, true);
    if (!diff->has_repeats) {
        diff->total.more_data = 0; /* a longer run has the same assumed noise */
    }
}

/* Rows that could never be significant do not raise the bar for the others. [unsampled] tells of
 * the rate, not of the program. In a heap, one large block can be enough. */
static bool is_testable(const struct comparison *comparison, size_t id) {
    double samples = 0;
    double weight = 0;
    for (int side = 0; side < DIFF_SIDES; side++) {
        const struct tally_row *row = &comparison->tallies[side].rows.items[id];
        weight += summed_weight(row);
        samples += summed_weight(row) * summed_weight(row) / fmax(1, row->estimate.variance);
    }
    const char *name = comparison->diff->rows.items[id].name;
    return (comparison->diff->has_variances ? weight > 0 : round(samples) >= LEAST_SAMPLES) &&
           strcmp(name, profile_mark_name(PROFILE_MARK_UNSAMPLED)) != 0;
}

static void compare_scope(struct comparison *comparison) {
    struct diff *diff = comparison->diff;
    size_t tested = 0;
    for (size_t id = 0; id < diff->rows.count; id++) {
        tested += diff->rows.items[id].figures[comparison->scope].tested =
            is_testable(comparison, id);
    }
    diff->tested_rows[comparison->scope] = tested;
    compare_rows(comparison, true, tested);
    compare_rows(comparison, false, diff->rows.count);
}

void diff_compare(struct diff *diff) {
    struct tally tallies[DIFF_SCOPES][DIFF_SIDES];
    diff_tally(diff, tallies);
    for (size_t id = 0; id < diff->names.entries.count; id++) {
        *ARRAY_APPEND(diff->rows) = (struct diff_row){.name = diff->names.entries.items[id].text};
    }
    for (int scope = 0; scope < DIFF_SCOPES; scope++) {
        compare_scope(
            &(struct comparison){.diff = diff, .scope = scope, .tallies = tallies[scope]});
    }
    if (diff->weights_compare) {
        compare_totals(diff, tallies[DIFF_SELF]);
    }
    diff_tally_free(tallies);
}
