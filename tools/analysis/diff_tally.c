#include "tools/analysis/diff_tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static void make_room(struct tally *tally, size_t row_count) {
    while (tally->rows.count < row_count) {
        *ARRAY_APPEND(tally->rows) = (struct tally_row){0};
    }
}

/* Rows of the table that share a name, such as threads, become one. */
static void add_rows(struct diff *diff, struct tally *tally, enum diff_scope scope,
                     const struct table *table, double total) {
    double *weights =
        memory_zeroed(diff->names.entries.count + table->rows.count, sizeof(*weights));
    for (size_t index = 0; index < table->rows.count; index++) {
        const struct table_row *row = &table->rows.items[index];
        const struct table_amount *amount = scope == DIFF_SELF ? &row->self : &row->total;
        if (amount->weight > 0) {
            uint32_t id = intern_id(&diff->names, row->name, strlen(row->name));
            make_room(tally, id + 1);
            weights[id] += (double)amount->weight;
            profile_estimate_add(&tally->rows.items[id].estimate, &amount->estimate);
        }
    }
    for (size_t id = 0; id < tally->rows.count; id++) {
        if (weights[id] > 0) {
            statistics_add(&tally->rows.items[id].weight, weights[id]);
            statistics_add(&tally->rows.items[id].share, fmin(1, weights[id] / total));
        }
    }
    free(weights);
}

static struct tally tally_whole(const struct diff *diff, const struct diff_side *side) {
    struct tally tally = {0};
    double runs = (double)side->runs.count;
    double inverse_samples = 0;
    for (const struct diff_run *run = side->runs.items; run < side->runs.items + side->runs.count;
         run++) {
        struct profile_estimate estimate = {0};
        for (size_t index = 0; index < run->profile.samples.count; index++) {
            profile_estimate_add(&estimate, &run->profile.samples.items[index].estimate);
        }
        double total = (double)run->profile.total;
        double variance =
            diff->has_variances ? estimate.variance : total_variance(run, estimate.variance);
        statistics_add(&tally.whole.weight, total);
        profile_estimate_add(&tally.whole.estimate, &estimate);
        tally.period += run->period / runs;
        tally.total_variance += variance / (runs * runs);
        inverse_samples += estimate.variance / (total * total);
    }
    double mean = tally.whole.weight.mean;
    tally.evenness = tally.whole.estimate.variance / (mean * mean) / inverse_samples;
    return tally;
}

/* A run that lacks a row counts as 0 in it. */
static void pad_rows(struct tally *tally, size_t row_count) {
    make_room(tally, row_count);
    for (size_t id = 0; id < row_count; id++) {
        statistics_pad(&tally->rows.items[id].share, tally->whole.weight.count);
        statistics_pad(&tally->rows.items[id].weight, tally->whole.weight.count);
    }
}

void diff_tally(struct diff *diff, struct tally tallies[DIFF_SCOPES][DIFF_SIDES]) {
    for (int side = 0; side < DIFF_SIDES; side++) {
        tallies[DIFF_SELF][side] = tallies[DIFF_TOTAL][side] =
            tally_whole(diff, &diff->sides[side]);
        for (size_t run = 0; run < diff->sides[side].runs.count; run++) {
            const struct profile *profile = &diff->sides[side].runs.items[run].profile;
            struct table table;
            if (diff->options.label != NULL) {
                table_build_by_label(&table, profile, diff->options.label);
            } else {
                table_build(&table, profile, diff->options.key);
            }
            for (int scope = 0; scope < DIFF_SCOPES; scope++) {
                add_rows(diff, &tallies[scope][side], scope, &table, (double)profile->total);
            }
            table_free(&table);
        }
    }
    for (int scope = 0; scope < DIFF_SCOPES; scope++) {
        pad_rows(&tallies[scope][DIFF_BEFORE], diff->names.entries.count);
        pad_rows(&tallies[scope][DIFF_AFTER], diff->names.entries.count);
    }
}

void diff_tally_free(struct tally tallies[DIFF_SCOPES][DIFF_SIDES]) {
    for (int scope = 0; scope < DIFF_SCOPES; scope++) {
        free(tallies[scope][DIFF_BEFORE].rows.items);
        free(tallies[scope][DIFF_AFTER].rows.items);
    }
}
