#include "tools/analysis/diff_words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/base/text.h"

#define LONG_COUNT 1e5
/* From this factor on, a percentage is hard to read. */
#define LARGE_FACTOR 10

__attribute__((format(printf, 1, 2))) static struct units_text short_text(const char *format, ...) {
    struct units_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof(result.text), format, arguments);
    va_end(arguments);
    return result;
}

static struct units_text whole_amount(const struct diff *diff, double weight) {
    return diff->unit->format((uint64_t)round(fmin(fabs(weight), (double)INT64_MAX)));
}

struct units_text diff_amount_text(const struct diff *diff, double weight) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    double size = fabs(weight);
    if (size < 0.5) {
        return short_text("0");
    }
    if (diff->unit->step > 0 || size < LONG_COUNT) {
        return whole_amount(diff, size);
    }
    size_t prefix = 0;
    for (; size >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++) {
        size /= 1000;
    }
    return short_text("%.3g%s", size, prefixes[prefix]);
}

struct units_text diff_signed_text(const struct diff *diff, double weight) {
    const char *sign = weight < 0 ? "-" : "+";
    return short_text("%s%s", fabs(weight) < 0.5 ? "" : sign, diff_amount_text(diff, weight).text);
}

struct units_text diff_growth_text(const struct diff_change *change) {
    if (change->before == change->after) {
        return short_text("0%%");
    }
    if (change->before == 0 || change->after == 0) {
        return short_text("%s", change->before == 0 ? "new" : "gone");
    }
    double factor = change->after / change->before;
    return factor >= LARGE_FACTOR ? short_text("%.0fx", factor)
                                  : short_text("%+.1f%%", 100 * (factor - 1));
}

struct units_text diff_level_text(const struct diff *diff, double value) {
    return diff->by_share ? short_text("%.2f%%", 100 * value) : diff_amount_text(diff, value);
}

struct units_text diff_step_text(const struct diff *diff, double difference) {
    return diff->by_share ? short_text("%+.2f points", 100 * difference)
                          : diff_signed_text(diff, difference);
}

double diff_margin(const struct diff_change *change) {
    double difference = diff_difference(change);
    return difference > 0 ? difference - change->low : change->high - difference;
}

const char *diff_verdict_text(const struct diff *diff, const struct diff_change *change) {
    if (!change->significant) {
        return "not significant";
    }
    return diff->has_repeats ? "significant" : "these runs differ, but " DIFF_SINGLE_CAVEAT;
}

const char *diff_judged_noun(const struct diff *diff) {
    return diff->by_share ? "share" : diff->unit->noun;
}

char *diff_describe_total(const struct diff *diff, const char *arrow, const char *plus_minus) {
    const struct diff_change *total = &diff->total;
    double percent = 100 / total->before;
    struct units_text change =
        total->before > 0
            ? short_text("%+.1f%% %s%.1f%%", diff_difference(total) * percent, plus_minus,
                         diff_margin(total) * percent)
            : short_text("%s%s", plus_minus, whole_amount(diff, diff_margin(total)).text);
    return memory_format("%s %s %s %s%s, %s: %s", whole_amount(diff, total->before).text, arrow,
                         whole_amount(diff, total->after).text, diff->measure,
                         diff->has_repeats ? " a run" : "", change.text,
                         diff_verdict_text(diff, total));
}

char *diff_describe_side(const struct diff_side *side) {
    uint64_t samples = (uint64_t)round(side->samples);
    return memory_format("%s (%zu run%s, %s sample%s)", side->path, side->runs.count,
                         text_plural(side->runs.count), units_count(samples).text,
                         text_plural(samples));
}

char *diff_describe_count(const struct diff *diff, enum diff_scope scope) {
    const char *row = table_key_names[diff->options.key];
    size_t tested = diff->tested_rows[scope];
    size_t changed = diff_count_significant(diff, scope);
    if (tested == 0) {
        return memory_format("No %s has enough samples to be tested", row);
    }
    bool is_sure = diff->has_repeats || changed == 0;
    const char *plural = text_ends_with(row, "s") && tested != 1 ? "es" : text_plural(tested);
    return memory_format("%s of %s tested %s%s %s in %s %s%s",
                         changed > 0 ? units_count(changed).text : "None", units_count(tested).text,
                         row, plural, is_sure ? "changed significantly" : "changed",
                         scope == DIFF_SELF ? "self" : "total", diff_judged_noun(diff),
                         is_sure ? "" : ", but " DIFF_SINGLE_CAVEAT);
}
