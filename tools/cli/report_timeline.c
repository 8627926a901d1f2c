#include "tools/cli/report_timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/load_curve.h"
#include "tools/analysis/summary.h"
#include "tools/base/local_time.h"
#include "tools/base/text.h"

enum {
    GAP = 2,
    AMOUNT_WIDTH = 9,
    LOAD_WIDTH = 6,
    CLOCK_WIDTH = 8,
    LEAST_BAR_WIDTH = 8,
    MOST_BAR_WIDTH = 50,
    LEAST_NAME_WIDTH = 12,
    MOST_DECIMALS = 9,
};

#define MILLISECOND_NS UINT64_C(1000000)

struct chart {
    const struct profile *profile;
    const struct terminal *terminal;
    struct load_curve curve;
    struct local_time_style style; /* with all that makes a range unambiguous */
    bool shows_clock;              /* beside ranges in seconds */
    int range_width;
    int amount_width;
    size_t bar_width;
    size_t name_width; /* 0 without room */
    double full_bar;   /* the weight of a row that would fill it */
};

static int64_t unix_ns(const struct profile *profile, uint64_t time_ns) {
    return (int64_t)((profile->start_real_ns + time_ns) & INT64_MAX);
}

static int decimals_of(uint64_t ns) {
    int decimals = MOST_DECIMALS;
    for (; decimals > 0 && ns % 10 == 0; ns /= 10) {
        decimals--;
    }
    return decimals;
}

static void start_chart(struct chart *chart, const struct profile *profile) {
    const struct time_span *span = &profile->span;
    *chart = (struct chart){.profile = profile};
    load_curve_build(&chart->curve, profile);
    chart->style.has_date = span->until_ns - span->from_ns > LOCAL_TIME_DAY_NS / 2;
    chart->style.has_zone = local_time_offset_ns(unix_ns(profile, span->from_ns)) !=
                            local_time_offset_ns(unix_ns(profile, span->until_ns));
}

/* What --time takes for this stretch, widened to a round `step_ns`. The caller frees it. */
static char *format_range(const struct chart *chart, uint64_t from_ns, uint64_t until_ns,
                          uint64_t step_ns) {
    const struct profile *profile = chart->profile;
    bool follows_clock = profile->grid.follows_clock;
    uint64_t from = follows_clock ? (uint64_t)unix_ns(profile, from_ns) : from_ns;
    uint64_t until = from + (until_ns - from_ns) + step_ns - 1;
    from -= from % step_ns;
    until -= until % step_ns;
    struct local_time_style style = chart->style;
    style.decimals = MAX(decimals_of(from), decimals_of(until));
    style.decimals = MAX(style.decimals, decimals_of(profile->grid.row_ns));
    if (!follows_clock) {
        return memory_format("%.*f..%.*f", style.decimals, (double)from / UNITS_NS_PER_SECOND,
                             style.decimals, (double)until / UNITS_NS_PER_SECOND);
    }
    struct local_time_style end_style = style;
    end_style.has_date = until - from > LOCAL_TIME_DAY_NS / 2;
    return memory_format("%s..%s", local_time_format((int64_t)from, style).text,
                         local_time_format((int64_t)(until & INT64_MAX), end_style).text);
}

/* The recording's own ends are no round times, and nothing lies beyond them. */
static char *format_row(const struct chart *chart, const struct load_row *row) {
    const struct profile *profile = chart->profile;
    bool is_cut =
        (row->from_ns == profile->grid.from_ns && row->from_ns > profile->span.from_ns) ||
        (row->until_ns == profile->grid.until_ns && row->until_ns + 1 < profile->span.until_ns);
    uint64_t step_ns = MIN(profile->grid.row_ns, UNITS_NS_PER_SECOND);
    bool holds_last_moment = row->until_ns + 1 == profile->span.until_ns;
    return format_range(chart, row->from_ns, row->until_ns + holds_last_moment,
                        is_cut ? MILLISECOND_NS : step_ns);
}

/* It has whole seconds where slices are that long. */
static char *format_spike(const struct chart *chart) {
    const struct load_curve *curve = &chart->curve;
    uint64_t slice_ns = chart->profile->grid.slice_ns;
    uint64_t step_ns = slice_ns >= UNITS_NS_PER_SECOND ? UNITS_NS_PER_SECOND : 10 * MILLISECOND_NS;
    return format_range(chart, curve->spike_from_ns, curve->spike_until_ns, step_ns);
}

/* What the row would weigh if all its slices were like its heaviest. */
static double peak_weight(const struct chart *chart, const struct load_row *row) {
    const struct profile_grid *grid = &chart->profile->grid;
    return fmax((double)row->weight,
                (double)row->peak * (double)grid->row_ns / (double)grid->slice_ns);
}

static void size_columns(struct chart *chart) {
    const struct profile *profile = chart->profile;
    chart->shows_clock = !profile->grid.follows_clock && profile->start_real_ns > 0;
    chart->range_width = strlen("--time");
    chart->amount_width = AMOUNT_WIDTH;
    for (size_t index = 0; index < chart->curve.rows.count; index++) {
        const struct load_row *row = &chart->curve.rows.items[index];
        char *range = format_row(chart, row);
        chart->range_width = MAX(chart->range_width, (int)strlen(range));
        chart->amount_width =
            MAX(chart->amount_width, (int)strlen(summary_weight(profile, row->weight).text));
        chart->full_bar = fmax(chart->full_bar, peak_weight(chart, row));
        free(range);
    }
    size_t figures = (size_t)chart->range_width + 1 + (size_t)chart->amount_width + GAP +
                     (chart->shows_clock ? GAP + CLOCK_WIDTH : 0) +
                     (profile->unit->is_time ? 1 + LOAD_WIDTH : 0);
    size_t room = MAX(chart->terminal->width, figures + LEAST_BAR_WIDTH) - figures;
    bool has_names = room >= LEAST_BAR_WIDTH + GAP + LEAST_NAME_WIDTH;
    chart->bar_width = has_names ? MIN(MAX(room * 2 / 5, LEAST_BAR_WIDTH), MOST_BAR_WIDTH) : room;
    chart->name_width = has_names ? room - chart->bar_width - GAP : 0;
}

static void write_titles(const struct chart *chart) {
    const struct profile *profile = chart->profile;
    printf("%s%-*s", chart->terminal->bold, chart->range_width, "--time");
    if (chart->shows_clock) {
        printf("  %-*s", CLOCK_WIDTH, "Clock");
    }
    printf(" %*s", chart->amount_width, profile->unit->title);
    if (profile->unit->is_time) {
        printf(" %*s", LOAD_WIDTH, "Load");
    }
    if (chart->name_width > 0) {
        printf("%*sTop function", (int)(GAP + chart->bar_width + GAP), "");
    }
    printf("%s\n", chart->terminal->reset);
}

/* Returns the columns taken. */
static size_t write_bar(const struct chart *chart, const struct load_row *row) {
    double scale = (double)chart->bar_width / chart->full_bar;
    size_t mean = (size_t)fmax(1, round((double)row->weight * scale));
    size_t peak = MAX(mean, (size_t)round(peak_weight(chart, row) * scale));
    printf("%*s", GAP, "");
    for (size_t column = 0; column < peak; column++) {
        putchar(column < mean ? '#' : '-');
    }
    return peak;
}

static void write_row(const struct chart *chart, const struct load_row *row) {
    const struct profile *profile = chart->profile;
    uint64_t length_ns = row->until_ns - row->from_ns;
    char *range = format_row(chart, row);
    printf("%-*s", chart->range_width, range);
    free(range);
    if (chart->shows_clock) {
        int64_t start_ns = unix_ns(profile, row->from_ns);
        printf("  %s", local_time_format(start_ns, (struct local_time_style){0}).text);
    }
    printf(" %*s", chart->amount_width,
           row->weight > 0 ? summary_weight(profile, row->weight).text : "-");
    if (row->weight == 0) {
        putchar('\n');
        return;
    }
    /* In the sliver of a row at either end, one sample would pass for a high load. */
    if (profile->unit->is_time && length_ns < profile->grid.slice_ns / 4) {
        printf(" %*s", LOAD_WIDTH, "");
    } else if (profile->unit->is_time) {
        printf(" %*.2f", LOAD_WIDTH, (double)row->weight / (double)length_ns);
    }
    size_t taken = write_bar(chart, row);
    if (chart->name_width > 0) {
        printf("%*s", (int)(chart->bar_width - MIN(taken, chart->bar_width) + GAP), "");
        text_write_fitted(stdout, profile->functions.items[row->function].name, chart->name_width);
    }
    putchar('\n');
}

static void write_legend(const struct chart *chart) {
    const struct profile *profile = chart->profile;
    const struct terminal *terminal = chart->terminal;
    fputs(terminal->dim, stdout);
    if (chart->curve.leaves_out_blocked) {
        terminal_write_line(terminal, "", "Blocked time is left out; --event wait shows it.");
    }
    if (profile->event_type.is_heap) {
        terminal_write_line(terminal, "", "A block counts at the time of its allocation.");
    }
    if (profile->unit->is_time) {
        bool waits = profile->event_type.is_lock || profile->event_type.view == EVENT_VIEW_BLOCKED;
        terminal_write_line(terminal, "", "A load of 1 is one thread that %s all the time.",
                            waits ? "waits" : "is busy");
    }
    if (profile->grid.slice_ns < profile->grid.row_ns) {
        terminal_write_line(terminal, "", "# is a row's mean, and - reaches to its busiest %s.",
                            units_duration(profile->grid.slice_ns).text);
    }
    fputs(terminal->reset, stdout);
    if (chart->curve.spike_until_ns > 0) {
        char *spike = format_spike(chart);
        printf("Highest load: %s--time %s%s\n", terminal->bold, spike, terminal->reset);
        free(spike);
    }
}

void report_timeline_write_text(const struct profile *profile, const struct terminal *terminal) {
    struct chart chart;
    start_chart(&chart, profile);
    chart.terminal = terminal;
    size_columns(&chart);
    write_titles(&chart);
    for (size_t index = 0; index < chart.curve.rows.count; index++) {
        write_row(&chart, &chart.curve.rows.items[index]);
    }
    write_legend(&chart);
    load_curve_free(&chart.curve);
}

void report_timeline_write_json(struct json *json, const struct profile *profile) {
    struct chart chart;
    start_chart(&chart, profile);
    json_unsigned(json, "start_unix_ns", profile->start_real_ns);
    char *spike = chart.curve.spike_until_ns > 0 ? format_spike(&chart) : NULL;
    json_string(json, "spike", spike);
    free(spike);
    json_begin_array(json, "timeline");
    for (size_t index = 0; index < chart.curve.rows.count; index++) {
        const struct load_row *row = &chart.curve.rows.items[index];
        char *range = format_row(&chart, row);
        json_begin_object(json, NULL);
        json_string(json, "time", range);
        json_unsigned(json, "from_ns", row->from_ns);
        json_unsigned(json, "until_ns", row->until_ns);
        json_unsigned(json, "total", row->weight + row->blocked);
        if (chart.curve.leaves_out_blocked) {
            json_unsigned(json, "blocked", row->blocked);
        }
        json_string(json, "function",
                    row->weight > 0 ? profile->functions.items[row->function].name : NULL);
        json_end_object(json);
        free(range);
    }
    json_end_array(json);
    load_curve_free(&chart.curve);
}
