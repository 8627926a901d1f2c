/* The sentences of a diff: what its data cannot show, and what would. */
#include <string.h>

#include "tools/analysis/diff_steps.h"
#include "tools/analysis/heap_findings.h"
#include "tools/analysis/summary.h"

enum { ENOUGH_RUNS = 5 };
#define NOTABLE_SHARE 0.01
#define NOTABLE_SCATTER 1.25
#define NOTABLE_UNSAMPLED 0.05

static void note_design(struct diff *diff) {
    size_t before = diff->sides[DIFF_BEFORE].runs.count;
    size_t after = diff->sides[DIFF_AFTER].runs.count;
    if (diff->scatter >= NOTABLE_SCATTER) {
        diff_note(diff, false,
                  "Many functions moved by more than sampling explains. That is taken for noise, "
                  "and makes the margins %.1f times as wide. Repeated runs would tell if it is.",
                  diff->scatter);
    }
    if (diff->sway > 0) {
        diff_note(diff, true,
                  "Many of the largest functions moved against each other, as on a busy machine. "
                  "So each function's time is taken to vary by %.0f%%, which hides small changes, "
                  "and the total is less sure than its margin says. Compare repeated runs.",
                  diff->sway * 100);
    }
    if (!diff->has_repeats && diff->has_variances) {
        diff_note(diff, false,
                  "One run a side shows that these two runs differ, not that the programs do. "
                  "Beyond sampling, each figure is taken to vary by %g%% (--noise). To measure "
                  "that instead, give a folder of %d or more runs a side.",
                  diff->options.noise * 100, ENOUGH_RUNS);
    } else if (!diff->has_repeats) {
        diff_note(diff, false,
                  "One run a side shows that these two runs differ, not that the programs do: a "
                  "busy machine changes a run too. Totals are taken to vary by %g%% (--noise). To "
                  "measure that instead, give a folder of %d or more runs a side.",
                  diff->options.noise * 100, ENOUGH_RUNS);
    } else if (before == 1 || after == 1) {
        diff_note(diff, false, "%s is one run. It is taken to vary as much as those in %s do.",
                  diff->sides[before == 1 ? DIFF_BEFORE : DIFF_AFTER].path,
                  diff->sides[before == 1 ? DIFF_AFTER : DIFF_BEFORE].path);
    }
    if (diff->has_repeats && before + after <= ENOUGH_RUNS) {
        diff_note(diff, true,
                  "%zu runs in all say little of how runs vary, so only a very large change can be "
                  "significant. Record %d or more a side.",
                  before + after, ENOUGH_RUNS);
    }
}

static void note_units(struct diff *diff) {
    if (!diff->weights_compare) {
        diff_note(diff, true,
                  "Some values are times and others are counts, so only shares are compared.");
    } else if (diff->sides[DIFF_BEFORE].runs.items[0].counts_samples) {
        diff_note(diff, false,
                  "The values are taken for counts of samples. Shares compare at any rate; counts "
                  "only if both sides were sampled at the same one.");
    }
}

/* Folded text has no build ids, so a rebuild shows only in addresses that one side lacks. */
static void note_unmatched_addresses(struct diff *diff) {
    double lone[DIFF_SIDES] = {0};
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        if (row->tested && strstr(row->name, "+0x") != NULL) {
            lone[DIFF_BEFORE] += row->share.after == 0 ? row->share.before : 0;
            lone[DIFF_AFTER] += row->share.before == 0 ? row->share.after : 0;
        }
    }
    if (lone[DIFF_BEFORE] >= NOTABLE_SHARE && lone[DIFF_AFTER] >= NOTABLE_SHARE) {
        diff_note(diff, true,
                  "Each side has functions named module+0xOFFSET that the other lacks. Such names "
                  "cannot be matched across a rebuild, so these may be the same functions.");
    }
}

static void note_gaps(struct diff *diff, const struct diff_side *side,
                      const struct profile *profile) {
    struct summary summary;
    summary_build(&summary, profile, true);
    if (profile->damaged_bytes > 0 || profile->lost_chunks > 0 || summary.unfinished_images > 0) {
        diff_note(diff, true,
                  "Part of %s is missing (damaged, killed or still running), so its totals are "
                  "%s. `xagent info` says more.",
                  side->path, diff->is_heap ? "not those of a whole run" : "too low");
    }
    if (heap_fell_at_exit(profile)) {
        diff_note(diff, true,
                  "%s freed most of its heap shortly before the end, which hides a container that "
                  "only grew. Compare --event peak too.",
                  side->path);
    }
    double unseen = (double)summary.weight_by_mark[PROFILE_MARK_UNSAMPLED] / (double)profile->total;
    if (unseen >= NOTABLE_UNSAMPLED || summary.throttles > 0) {
        diff_note(diff, true,
                  "Sampling missed part of %s, so its functions' figures are too low. `xagent "
                  "info` says more.",
                  side->path);
    }
    summary_free(&summary);
}

void diff_add_caveats(struct diff *diff) {
    note_unmatched_addresses(diff);
    for (const struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t index = 0; index < side->runs.count; index++) {
            note_gaps(diff, side, &side->runs.items[index].profile);
        }
    }
    note_units(diff);
    note_design(diff);
}
