#include "tools/analysis/diff_tally.h"
#include "tools/analysis/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/charges.h"

/* By sample. The caller frees it. */
static uint32_t *find_rows(struct diff *diff, const struct diff_run *run) {
    const struct profile *profile = &run->profile;
    struct charge *charges = charges_find(profile);
    uint32_t *rows = memory_zeroed(profile->samples.count, sizeof(*rows));
    for (size_t index = 0; index < profile->samples.count; index++) {
        struct charge charge = charges[profile->samples.items[index].stack];
        const char *name =
            diff_frame_name(run, profile_stack_location(profile, charge.stack), charge.frame);
        rows[index] = intern_id(&diff->names, name, strlen(name));
    }
    free(charges);
    return rows;
}

/* A clock gives a run's total to within a period a thread. What a filter keeps of it is only
 * sampled, and so is a count of samples, for all that is known of it. */
static double total_variance(const struct diff_run *run, double squares) {
    const struct profile *profile = &run->profile;
    double recorded = 0;
    for (size_t index = 0; index < profile->threads.count; index++) {
        recorded += (double)profile->threads.items[index].weight;
    }
    double kept = run->counts_samples ? 0 : fmin(1, (double)profile->total / recorded);
    double threads = fmin((double)profile->threads.count, run->samples);
    return squares * (1 - kept) + threads * run->period * run->period;
}

static void add_drift(struct tally *tally, struct profile *profile, const uint32_t *row_by_sample,
                      size_t row_count) {
    struct diff_drift *drifts = diff_measure_drift(profile, row_by_sample, row_count);
    for (size_t row = 0; row < row_count; row++) {
        tally->rows[row].drift = drifts[row];
    }
    free(drifts);
    free(profile->timeline.items);
    memset(&profile->timeline, 0, sizeof(profile->timeline));
}

/* `weights` has a zero for each row, and is left so. Returns the sum of the squared weights. */
static double add_run(struct diff *diff, struct tally *tally, struct diff_run *run,
                      double *weights) {
    struct profile *profile = &run->profile;
    uint32_t *rows = find_rows(diff, run);
    double squares = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        double weight = (double)sample->weight;
        double count = profile->is_folded || diff_is_span(profile, sample) ? weight / run->period
                                                                           : (double)sample->count;
        double square = count > 0 ? weight * weight / count : 0;
        weights[rows[index]] += weight;
        tally->rows[rows[index]].samples += count;
        tally->rows[rows[index]].squares += square;
        squares += square;
        profile_estimate_add(&tally->rows[rows[index]].estimate, &sample->estimate);
        profile_estimate_add(&tally->whole.estimate, &sample->estimate);
    }
    for (size_t index = 0; index < profile->samples.count; index++) {
        double *weight = &weights[rows[index]];
        if (*weight > 0) {
            statistics_add(&tally->rows[rows[index]].weight, *weight);
            statistics_add(&tally->rows[rows[index]].share, *weight / (double)profile->total);
            *weight = 0;
        }
    }
    if (profile->timeline.count > 0) {
        add_drift(tally, profile, rows, diff->names.entries.count);
    }
    free(rows);
    return squares;
}

static void tally_side(struct diff *diff, struct diff_side *side, struct tally *tally) {
    size_t row_count = diff->names.entries.count;
    double runs = (double)side->runs.count;
    double *weights = memory_zeroed(row_count, sizeof(*weights));
    double inverse_samples = 0;
    *tally = (struct tally){.rows = memory_zeroed(row_count, sizeof(*tally->rows))};
    for (size_t index = 0; index < side->runs.count; index++) {
        struct diff_run *run = &side->runs.items[index];
        double total = (double)run->profile.total;
        double squares = add_run(diff, tally, run, weights);
        statistics_add(&tally->whole.weight, total);
        tally->whole.squares += squares;
        tally->period += run->period / runs;
        tally->total_variance += total_variance(run, squares) / (runs * runs);
        inverse_samples += squares / (total * total);
    }
    if (diff->has_variances) {
        tally->total_variance = tally->whole.estimate.variance / (runs * runs);
    }
    double mean = tally->whole.weight.mean;
    tally->evenness = tally->whole.squares / (mean * mean) / inverse_samples;
    for (size_t row = 0; row < row_count; row++) {
        statistics_pad(&tally->rows[row].share, side->runs.count);
        statistics_pad(&tally->rows[row].weight, side->runs.count);
    }
    free(weights);
}

void diff_tally(struct diff *diff, struct tally tallies[DIFF_SIDES]) {
    for (const struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t run = 0; run < side->runs.count; run++) {
            free(find_rows(diff, &side->runs.items[run]));
        }
    }
    for (int side = 0; side < DIFF_SIDES; side++) {
        tally_side(diff, &diff->sides[side], &tallies[side]);
    }
}

void diff_tally_free(struct tally tallies[DIFF_SIDES]) {
    for (int side = 0; side < DIFF_SIDES; side++) {
        free(tallies[side].rows);
    }
}
