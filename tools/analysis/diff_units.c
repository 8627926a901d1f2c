/* Finds how many samples a weight stands for, and whether the weights of two runs mean the same.
 *
 * Folded text states neither. Its values are taken for counts of samples, unless the user gives
 * a period or most values are multiples of our default period. Counts and times can be compared
 * only by share, and so cannot be gated. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_steps.h"
#include "tools/analysis/summary.h"
#include "tools/base/message.h"

/* The kernel's shortest, in nanoseconds. A --period from this one on is a time. */
enum { LEAST_PERIOD = 10000 };
/* At 999 Hz. No counts are multiples of it by chance. */
enum { DEFAULT_PERIOD = 1001001 };

/* Whether a sample's weight was read from a clock, whatever the number of observations. */
static bool is_span(const struct profile *profile, const struct profile_sample *sample) {
    enum profile_mark mark = profile_stack_location(profile, sample->stack)->mark;
    return sample->count == 0 || profile_is_off_cpu(profile, sample->stack) ||
           mark == PROFILE_MARK_UNSAMPLED;
}

static double mean_period(const struct profile *profile) {
    double weight = 0;
    double count = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        if (!is_span(profile, sample)) {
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

/* That of a Poisson count of observations. Heap and lock samples come with their own. */
static void give_variances(struct profile *profile, double period) {
    for (size_t index = 0; index < profile->samples.count; index++) {
        struct profile_sample *sample = &profile->samples.items[index];
        double weight = (double)sample->weight;
        bool is_counted = !profile->is_folded && !is_span(profile, sample);
        sample->estimate.variance = weight * (is_counted ? weight / (double)sample->count : period);
    }
}

/* Marks are weighed by other clocks, and a thread's first sample comes early. */
static bool has_default_period(const struct profile *profile) {
    int64_t lead = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        if (profile_stack_location(profile, sample->stack)->mark == PROFILE_MARK_NONE) {
            lead += sample->weight % DEFAULT_PERIOD == 0 ? 1 : -1;
        }
    }
    return lead > 0;
}

static double folded_period(const struct diff *diff, const struct profile *profile) {
    if (diff->options.folded_period > 0) {
        return diff->options.folded_period;
    }
    return has_default_period(profile) ? DEFAULT_PERIOD : 1;
}

static void settle_period(struct diff *diff, struct diff_side *side, struct diff_run *run) {
    struct profile *profile = &run->profile;
    if (profile->event_type.is_heap) {
        run->period = longest_interval(profile);
    } else if (!profile->event_type.is_lock) {
        run->period = profile->is_folded ? folded_period(diff, profile) : mean_period(profile);
        give_variances(profile, run->period);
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
