/* The intervals. Each is the wider of two: what sampling alone leaves open, and, with repeats, what
 * the spread between runs does. A change must pass both, so runs that happen to agree closely prove
 * no more than their samples can. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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

enum { LEAST_SAMPLES = 10, MOST_DRIFT_FREEDOM = 20 };

/* Multiples of the data at hand. */
static const double growths[] = {1, 2, 3, 4, 6, 10, 15, 20, 30, 50, 100, 200, 500, 1000};

struct limits {
    double normal;
    double by_growth[COUNT_OF(growths)]; /* Student's, for the spread between runs */
    double by_drift_freedom[MOST_DRIFT_FREEDOM + 1];
};

struct comparison {
    struct diff *diff;
    struct tally tallies[DIFF_SIDES];
    struct limits shares;
    struct limits weights;
};

struct evidence {
    struct series series[DIFF_SIDES];
    struct margins sampling[DIFF_SIDES];
    double grain[DIFF_SIDES]; /* what one sample adds to a run's value */
};

static struct limits find_limits(const struct diff *diff, double risk) {
    struct limits limits = {.normal = statistics_normal_limit(risk)};
    size_t runs = diff->sides[DIFF_BEFORE].runs.count + diff->sides[DIFF_AFTER].runs.count;
    for (size_t index = 0; diff->has_repeats && index < COUNT_OF(growths); index++) {
        limits.by_growth[index] = statistics_student_limit(risk, (double)runs * growths[index] - 2);
    }
    /* Both sides' drifts go into a difference, which doubles the freedom. */
    for (size_t freedom = 1; !diff->has_repeats && freedom <= MOST_DRIFT_FREEDOM; freedom++) {
        limits.by_drift_freedom[freedom] = statistics_student_limit(risk, 2 * (double)freedom);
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
    for (size_t index = 1; tested && !change.significant && index < COUNT_OF(growths); index++) {
        double margin = fmax(towards_zero, limits->by_growth[index] * error) / sqrt(growths[index]);
        if (margin < RESOLVING_MARGIN * fabs(difference)) {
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
    if (tally->rows[id].squares > 0) {
        return tally->rows[id].squares / summed_weight(&tally->rows[id]);
    }
    double other_period = other->rows[id].squares / fmax(1, summed_weight(&other->rows[id]));
    return tally->period * fmax(1, other_period / other->period);
}

/* The number of equal, independent samples that would give the row's share as precisely. */
static double effective_samples(const struct tally tallies[DIFF_SIDES], int side, size_t id) {
    const struct tally *tally = &tallies[side];
    const struct tally_row *row = &tally->rows[id];
    double whole = summed_weight(&tally->whole);
    double rest = whole - summed_weight(row);
    double rest_period = rest >= tally->period ? (tally->whole.squares - row->squares) / rest : 0;
    double period = (1 - row->share.mean) * row_period(tallies, side, id) +
                    row->share.mean * fmax(rest_period, tally->period);
    return whole / period * fmin(1, tally->evenness);
}

static struct margins share_margins(const struct diff *diff, const struct tally_row *row,
                                    double samples, const struct limits *limits) {
    double share = row->share.mean;
    /* Each side has half of the sway's variance. */
    double swayed = 1 / (1 / samples + diff->sway * diff->sway / 2 * share * (1 - share));
    size_t freedom = MIN(row->drift.freedom, MOST_DRIFT_FREEDOM);
    double widening = limits->by_drift_freedom[freedom] / limits->normal;
    double variance = row->drift.variance * widening * widening;
    if (variance > 0) {
        samples = fmin(samples, share * (1 - share) / variance);
    }
    samples = fmin(samples / (diff->scatter * diff->scatter), swayed);
    return statistics_share_margins(share, samples, limits->normal);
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
    const struct tally_row *row = &tally->rows[id];
    double grain =
        diff_heap_grain(diff, tally, row, &comparison->tallies[DIFF_SIDES - 1 - side].rows[id]);
    shares->sampling[side] =
        diff_heap_share_margins(diff, tally, row, grain, comparison->shares.normal);
    weights->sampling[side] =
        diff_heap_weight_margins(diff, row, grain, comparison->weights.normal);
    weights->grain[side] = fmax(grain, LEAST_GRAIN);
    shares->grain[side] = weights->grain[side] / fmax(1, tally->whole.weight.mean);
}

static void compare_row(const struct comparison *comparison, struct diff_row *result, size_t id) {
    const struct diff *diff = comparison->diff;
    struct evidence shares;
    struct evidence weights;
    for (int side = 0; side < DIFF_SIDES; side++) {
        const struct tally *tally = &comparison->tallies[side];
        const struct tally_row *row = &tally->rows[id];
        shares.series[side] = row->share;
        weights.series[side] = row->weight;
        if (diff->has_variances) {
            weigh_heap_row(comparison, side, id, &shares, &weights);
            continue;
        }
        double samples = effective_samples(comparison->tallies, side, id);
        shares.sampling[side] = share_margins(diff, row, samples, &comparison->shares);
        shares.grain[side] = (double)row->share.count / samples;

        double total = tally->whole.weight.mean;
        struct margins own = share_margins(diff, row, samples, &comparison->weights);
        double common = row->share.mean * total_margin(diff, tally, comparison->weights.normal);
        weights.sampling[side] =
            (struct margins){hypot(own.below * total, common), hypot(own.above * total, common)};
        weights.grain[side] = shares.grain[side] * total;
    }
    result->share = judge(&shares, &comparison->shares, result->tested);
    result->share.low = fmax(result->share.low, -1);
    result->share.high = fmin(result->share.high, 1);
    if (diff->weights_compare) {
        result->weight = judge(&weights, &comparison->weights, result->tested);
    }
}

static void compare_rows(struct comparison *comparison, bool tested, size_t family) {
    struct diff *diff = comparison->diff;
    comparison->shares = find_limits(diff, SHARES_RISK / fmax(1, (double)family));
    comparison->weights = find_limits(diff, WEIGHTS_RISK / fmax(1, (double)family));
    for (size_t id = 0; id < diff->rows.count; id++) {
        if (diff->rows.items[id].tested == tested) {
            compare_row(comparison, &diff->rows.items[id], id);
        }
    }
}

static double measure_sway(const struct comparison *comparison) {
    const struct diff *diff = comparison->diff;
    double *variances = memory_zeroed(diff->rows.count, sizeof(*variances));
    for (size_t id = 0; id < diff->rows.count; id++) {
        for (int side = 0; side < DIFF_SIDES; side++) {
            double share = comparison->tallies[side].rows[id].share.mean;
            variances[id] += 1 / fmax(1, share * effective_samples(comparison->tallies, side, id));
        }
    }
    double sway = diff_measure_sway(diff, variances);
    free(variances);
    return sway;
}

static void compare_totals(struct diff *diff, const struct tally tallies[DIFF_SIDES]) {
    struct limits limits = find_limits(diff, TOTAL_RISK);
    struct evidence totals;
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

void diff_compare(struct diff *diff) {
    struct comparison comparison = {.diff = diff};
    const struct tally *tallies = comparison.tallies;
    diff_tally(diff, comparison.tallies);
    /* Rows that could never be significant do not raise the bar for the others. [unsampled] tells
     * of the rate, not of the program. In a heap, one large block can be enough. */
    for (size_t id = 0; id < diff->names.entries.count; id++) {
        struct diff_row *row = ARRAY_APPEND(diff->rows);
        double samples =
            tallies[DIFF_BEFORE].rows[id].samples + tallies[DIFF_AFTER].rows[id].samples;
        row->name = diff->names.entries.items[id].text;
        row->tested = (samples >= LEAST_SAMPLES || diff->has_variances) &&
                      strcmp(row->name, profile_mark_name(PROFILE_MARK_UNSAMPLED)) != 0;
        diff->tested_rows += row->tested;
    }
    diff->scatter = 1;
    compare_rows(&comparison, true, diff->tested_rows);
    if (!diff->has_repeats && !diff->has_variances) {
        diff->scatter = diff_measure_scatter(diff, comparison.shares.normal);
        diff->sway = measure_sway(&comparison);
        compare_rows(&comparison, true, diff->tested_rows);
    }
    compare_rows(&comparison, false, diff->rows.count);
    if (diff->weights_compare) {
        compare_totals(diff, tallies);
    }
    diff_tally_free(comparison.tallies);
}
