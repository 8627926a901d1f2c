/* How many samples a weight stands for, and whether two runs' weights mean the same.
 *
 * Folded text states neither. Its values are counts if they are small. If not, they are sums of
 * periods, and the period is what most of them are multiples of. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_steps.h"
#include "tools/analysis/statistics.h"
#include "tools/analysis/summary.h"
#include "tools/base/message.h"

enum {
    MOST_COUNTS = 50000000,  /* in one file: 14 CPU-hours at 999 Hz, or 50 ms as nanoseconds */
    LEAST_PERIOD = 10000,    /* the kernel's shortest, in nanoseconds */
    SHORTEST_OWN = 100000,   /* the agent's shortest */
    LONGEST_TICK = 10200000, /* of a kernel, or of a profiler at 99 Hz */
    TELLING_VALUES = 8,      /* fewer may share a large divisor because someone rounded them */
    MOST_CANDIDATES = 16,
};

struct values {
    ARRAY(uint64_t) sorted;
    size_t distinct;
};

bool diff_is_span(const struct profile *profile, const struct profile_sample *sample) {
    enum profile_mark mark = profile_stack_location(profile, sample->stack)->mark;
    return sample->count == 0 || profile_is_off_cpu(profile, sample->stack) ||
           mark == PROFILE_MARK_UNSAMPLED;
}

static int compare_values(const void *left_pointer, const void *right_pointer) {
    uint64_t left = *(const uint64_t *)left_pointer;
    uint64_t right = *(const uint64_t *)right_pointer;
    return (left > right) - (left < right);
}

/* Marks are left out: their weights come from other clocks. */
static struct values collect_values(const struct profile *profile) {
    struct values values = {0};
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        if (profile_stack_location(profile, sample->stack)->mark == PROFILE_MARK_NONE) {
            *ARRAY_APPEND(values.sorted) = sample->weight;
        }
    }
    if (values.sorted.count == 0) {
        *ARRAY_APPEND(values.sorted) = profile->total;
    }
    qsort(values.sorted.items, values.sorted.count, sizeof(uint64_t), compare_values);
    for (size_t index = 0; index < values.sorted.count; index++) {
        values.distinct +=
            index == 0 || values.sorted.items[index] != values.sorted.items[index - 1];
    }
    return values;
}

/* The divisor of most values, or 0. A few are off the grid: a thread's first sample is early. */
static uint64_t find_grid(const struct values *values) {
    size_t count = values->sorted.count;
    for (size_t candidate = 0; candidate < MOST_CANDIDATES; candidate++) {
        uint64_t grid = values->sorted.items[count * candidate / MOST_CANDIDATES];
        size_t fitting = 0;
        for (size_t index = 0; index < count; index++) {
            uint64_t divisor = statistics_common_divisor(values->sorted.items[index], grid);
            if (divisor >= LEAST_PERIOD) {
                grid = divisor;
                fitting++;
            }
        }
        if (fitting * 3 >= count * 2) {
            return grid;
        }
    }
    return 0;
}

static uint64_t small_value(const struct values *values) {
    return values->sorted.items[values->sorted.count / 4];
}

/* Under MOST_COUNTS it takes a sign of a clock: a period that no one would round to, many values on
 * one grid, or the agent's own marks. */
static bool holds_counts(const struct profile *profile, const struct values *values,
                         uint64_t grid) {
    if (small_value(values) < LEAST_PERIOD) {
        return true;
    }
    bool has_marks = values->sorted.count < profile->samples.count;
    bool has_period = grid >= SHORTEST_OWN && values->sorted.count > 1 &&
                      (grid % 10 != 0 || values->distinct >= TELLING_VALUES);
    return profile->total < MOST_COUNTS && !has_period &&
           !(has_marks && small_value(values) >= SHORTEST_OWN);
}

/* Events sampled one in N look just like counts that someone scaled, so the user must decide. */
static void note_common_factor(struct diff *diff, const struct diff_side *side,
                               const struct values *values) {
    uint64_t factor = 0;
    for (size_t index = 0; index < values->sorted.count; index++) {
        factor = statistics_common_divisor(values->sorted.items[index], factor);
    }
    if (factor > 1 && values->distinct >= TELLING_VALUES) {
        diff_note(diff, true,
                  "The values in %s are all multiples of %s. If that is one sample, the margins "
                  "are too narrow: give it as --period.",
                  side->path, units_count(factor).text);
    }
}

static void infer_period(struct diff *diff, const struct diff_side *side, struct diff_run *run) {
    struct values values = collect_values(&run->profile);
    uint64_t grid = find_grid(&values);
    if (holds_counts(&run->profile, &values, grid)) {
        run->period = 1;
        note_common_factor(diff, side, &values);
    } else if (grid > 0 && (values.distinct >= TELLING_VALUES || grid <= LONGEST_TICK)) {
        run->period = (double)grid;
        diff_note(diff, false,
                  "The values in %s are multiples of a period, so they are taken for nanoseconds, "
                  "not for counts of samples. --period says otherwise.",
                  side->path);
    } else {
        run->period = fmin(fmax((double)small_value(&values), SHORTEST_OWN), LONGEST_TICK);
        diff_note(diff, true,
                  "The values in %s look like nanoseconds, but do not show how many make a sample. "
                  "A cautious guess is used, so small changes may be missed. Give --period, or "
                  "compare the recordings.",
                  side->path);
    }
    free(values.sorted.items);
}

static double mean_period(const struct profile *profile) {
    double weight = 0;
    double count = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        if (!diff_is_span(profile, sample)) {
            weight += (double)sample->weight;
            count += (double)sample->count;
        }
    }
    if (weight > 0) {
        return weight / count;
    }
    return fmax(1, (double)profile->threads.items[profile->samples.items[0].thread].period);
}

static double longest_interval(const struct profile *profile) {
    double interval = 0;
    for (size_t index = 0; index < profile->threads.count; index++) {
        interval = fmax(interval, (double)profile->threads.items[index].recorded_period);
    }
    return interval;
}

static void settle_period(struct diff *diff, struct diff_side *side, struct diff_run *run) {
    const struct profile *profile = &run->profile;
    if (profile->event_type.is_heap) {
        run->period = longest_interval(profile);
    } else if (profile->event_type.is_lock) {
        run->period = 0;
    } else if (!profile->is_folded) {
        run->period = mean_period(profile);
    } else if (diff->options.folded_period > 0) {
        run->period = diff->options.folded_period;
    } else {
        infer_period(diff, side, run);
    }
    run->counts_samples = profile->is_folded && run->period == 1;
    run->samples =
        profile->is_folded ? (double)profile->total / run->period : (double)profile->sample_count;
    side->samples += run->samples;
}

/* Folded text cannot tell events from samples, so a comparison calls both counts. */
static const struct unit_type *unit_of(const struct diff_run *run) {
    if (run->profile.is_folded && run->period >= LEAST_PERIOD) {
        return &unit_nanoseconds;
    }
    return run->profile.unit == &unit_events ? &unit_count : run->profile.unit;
}

static bool check_event(const struct profile *first, const struct profile *other) {
    return other->is_folded || strcmp(first->event, other->event) == 0 ||
           message_error("cannot compare different events: %s measured %s, and %s measured %s, so "
                         "their shares mean different things. Choose one that both have with "
                         "--event, or record both with the same -e",
                         first->inputs.items[0], first->event, other->inputs.items[0],
                         other->event);
}

static void note_other_events(struct diff *diff, const struct profile *recording) {
    char *others = summary_other_events(recording);
    if (others != NULL) {
        diff_note(diff, false, "%s", others);
    }
    free(others);
}

bool diff_settle_units(struct diff *diff) {
    const struct diff_run *first = &diff->sides[DIFF_BEFORE].runs.items[0];
    const struct profile *recording = NULL;
    bool has_folded = false;
    diff->weights_compare = true;
    for (struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t index = 0; index < side->runs.count; index++) {
            struct diff_run *run = &side->runs.items[index];
            has_folded |= run->profile.is_folded;
            recording = recording != NULL || run->profile.is_folded ? recording : &run->profile;
            if (recording != NULL && !check_event(recording, &run->profile)) {
                return false;
            }
            settle_period(diff, side, run);
            diff->weights_compare &= unit_of(run) == unit_of(first);
        }
    }
    diff->unit = diff->weights_compare ? unit_of(first) : &unit_count;
    diff->event = recording != NULL ? recording->event : "unknown";
    diff->measure = diff->unit->is_time ? "time" : "counts";
    if (recording != NULL) {
        diff->measure = summary_measure(recording);
        note_other_events(diff, recording);
    }
    diff->is_heap = recording != NULL && recording->event_type.is_heap;
    diff->has_variances = diff->is_heap || (recording != NULL && recording->event_type.is_lock);
    if (diff->has_variances && has_folded) {
        return message_error("cannot compare the %s in %s with folded text, which does not say "
                             "how sure its figures are. Compare two recordings",
                             diff->is_heap ? "heap" : "locks", recording->inputs.items[0]);
    }
    if (recording != NULL && has_folded) {
        diff_note(diff, true, "Folded text does not say what it measured. It is taken to be %s.",
                  diff->measure);
    }
    return true;
}
