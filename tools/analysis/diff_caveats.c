/* The sentences of a diff: what its data cannot show, and what would. */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/diff_steps.h"
#include "tools/analysis/summary.h"
#include "tools/base/text.h"

enum { ENOUGH_RUNS = 5 };
#define NOTABLE_SHARE 0.01
/* Three CPU-hours at 999 Hz, but only 10 ms as nanoseconds. */
#define UNLIKELY_COUNT 1e7

static void note_design(struct diff *diff) {
    size_t before = diff->sides[DIFF_BEFORE].runs.count;
    size_t after = diff->sides[DIFF_AFTER].runs.count;
    if (!diff->has_repeats) {
        diff_note(diff, false,
                  "One run a side: each figure is taken to vary by %g%% beyond sampling (--noise). "
                  "To measure that instead, give a folder of %d or more runs a side.",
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

static void note_counts(struct diff *diff, const struct diff_side *side) {
    const struct diff_run *run = &side->runs.items[0];
    if (run->counts_samples && diff->options.folded_period == 0 && run->samples >= UNLIKELY_COUNT) {
        diff_note(
            diff, true,
            "The values in %s are taken for %s samples. If they are nanoseconds, as `xagent "
            "convert` writes them, noise looks like change: give --period (4000000 at 250 Hz).",
            side->path, units_count(run->profile.total).text);
    }
}

static void note_units(struct diff *diff) {
    if (!diff->weights_compare) {
        diff_note(diff, true,
                  "Some values are times and others are counts, so only shares are compared.");
    } else if (diff->sides[DIFF_BEFORE].runs.items[0].counts_samples && !diff->by_share) {
        diff_note(diff, false,
                  "The values are taken for counts of samples. If the sides differ in rate or in "
                  "the amount of work, compare with --share.");
    }
}

static void note_absent_label(struct diff *diff) {
    const char *label = diff->options.label;
    if (label != NULL && diff->rows.count == 1 && strchr(diff->rows.items[0].name, '=') == NULL) {
        char *clean = text_clean(label, strlen(label));
        diff_note(diff, true, "No sample has the label '%s'; --by label lists all.", clean);
        free(clean);
    }
}

static bool has_all_events(const struct profile *profile, const struct string_list *events) {
    size_t shared = 0;
    for (size_t index = 0; index < events->count; index++) {
        for (size_t known = 0; known < profile->events.count; known++) {
            shared += strcmp(events->items[index], profile->events.items[known]) == 0;
        }
    }
    return shared == events->count && shared == profile->events.count;
}

/* "a.xag recorded cpu,wall". The caller frees it. */
static char *describe_events(const struct profile *profile) {
    char *text = text_clean(profile->inputs.items[0], strlen(profile->inputs.items[0]));
    const char *separator = " recorded ";
    for (size_t index = 0; index < profile->events.count; index++) {
        if (event_type_find(profile->events.items[index]).recorded_as == NULL) {
            char *longer = memory_format("%s%s%s", text, separator, profile->events.items[index]);
            free(text);
            text = longer;
            separator = ",";
        }
    }
    return text;
}

/* Each event has its cost, and `lock` moves a wait from libc's inner function to its outer one. */
static void note_other_events(struct diff *diff, const struct profile *first,
                              const struct profile *other) {
    if (diff->events_differ || first->format_version == 0 || other->format_version == 0 ||
        has_all_events(first, &other->events)) {
        return;
    }
    diff->events_differ = true;
    char *texts[] = {describe_events(first), describe_events(other)};
    diff_note(diff, true,
              "%s, but %s. Each event costs time and may move it between functions, so a change "
              "may be the profiler's. Record all runs with the same -e.",
              texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
}

/* Folded text has no build ids, so a rebuild shows only in addresses that one side lacks. */
static void note_unmatched_addresses(struct diff *diff) {
    double lone[DIFF_SIDES] = {0};
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        const struct diff_figures *self = &row->figures[DIFF_SELF];
        if (self->tested && strstr(row->name, "+0x") != NULL) {
            lone[DIFF_BEFORE] += self->share.after == 0 ? self->share.before : 0;
            lone[DIFF_AFTER] += self->share.before == 0 ? self->share.after : 0;
        }
    }
    if (lone[DIFF_BEFORE] >= NOTABLE_SHARE && lone[DIFF_AFTER] >= NOTABLE_SHARE) {
        diff_note(diff, true,
                  "Each side has functions named module+0xOFFSET that the other lacks. Such names "
                  "cannot be matched across a rebuild, so these may be the same functions.");
    }
}

/* These are the warnings of `xagent info`, word for word. Returns whether it has any. */
static bool relay_warnings(struct diff *diff, const struct profile *profile, bool is_shown) {
    struct summary summary;
    summary_build(&summary, profile, false);
    char *path = text_clean(profile->inputs.items[0], strlen(profile->inputs.items[0]));
    bool warns = profile->damaged_bytes > 0 || profile->lost_chunks > 0;
    if (warns && is_shown) {
        diff_note(diff, true, "%s: Part of it is damaged or missing, and so is not compared.",
                  path);
    }
    for (size_t index = 0; index < summary.findings.count; index++) {
        const struct summary_finding *finding = &summary.findings.items[index];
        warns |= finding->is_warning;
        if (finding->is_warning && is_shown) {
            diff_note(diff, true, "%s: %s", path, finding->text);
        }
    }
    free(path);
    summary_free(&summary);
    return warns;
}

/* Repeats mostly have the same flaws, so one run speaks for its side. */
static void note_flaws(struct diff *diff, const struct diff_side *side) {
    size_t flawed = 0;
    for (size_t index = 0; index < side->runs.count; index++) {
        flawed += relay_warnings(diff, &side->runs.items[index].profile, flawed == 0);
    }
    if (flawed > 1) {
        diff_note(diff, true, "`xagent info` has warnings for %zu more run%s in %s.", flawed - 1,
                  text_plural(flawed - 1), side->path);
    }
}

void diff_add_caveats(struct diff *diff) {
    const struct profile *first = &diff->sides[DIFF_BEFORE].runs.items[0].profile;
    note_unmatched_addresses(diff);
    for (const struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t index = 0; index < side->runs.count; index++) {
            note_other_events(diff, first, &side->runs.items[index].profile);
        }
        note_counts(diff, side);
        note_flaws(diff, side);
    }
    note_absent_label(diff);
    note_units(diff);
    note_design(diff);
}
