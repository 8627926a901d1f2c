#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/cli/diff.h"

enum {
    DEFAULT_ROWS = 40,
    DEFAULT_QUIET_ROWS = 8, /* of those, without a significant change */
    SHARE_COLUMNS = 30,
    WEIGHT_COLUMNS = 20,
    LEAST_NAME_COLUMNS = 20,
};

struct page {
    const struct diff_view *view;
    const struct diff *diff;
    struct terminal terminal;
};

static struct units_text amount(const struct diff *diff, double weight) {
    uint64_t size = (uint64_t)round(fmin(fabs(weight), (double)INT64_MAX));
    return diff->unit->format(size);
}

/* At most 8 columns, so a large count is shortened. */
static struct units_text short_amount(const struct diff *diff, const char *sign, double weight) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct units_text result;
    double size = fabs(weight);
    if (diff->unit->step > 0 || size < 1e5) {
        snprintf(result.text, sizeof(result.text), "%s%.16s", sign, amount(diff, weight).text);
        return result;
    }
    size_t prefix = 0;
    for (; size >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++) {
        size /= 1000;
    }
    snprintf(result.text, sizeof(result.text), "%s%.3g%s", sign, size, prefixes[prefix]);
    return result;
}

/* The table has room for one margin, so it shows the one that decides: that towards no change. */
static double margin(const struct diff_change *change) {
    double difference = change->after - change->before;
    return difference > 0 ? difference - change->low : change->high - difference;
}

static const char *style(const struct page *page, const struct diff_change *change) {
    if (!change->significant) {
        return "";
    }
    return change->after > change->before ? page->terminal.red : page->terminal.green;
}

static void write_side(const struct page *page, const char *lead, const struct diff_side *side) {
    terminal_write_line(&page->terminal, lead, "%s (%zu run%s, %s sample%s)", side->path,
                        side->runs.count, text_plural(side->runs.count),
                        units_count((uint64_t)round(side->samples)).text,
                        text_plural((uint64_t)round(side->samples)));
}

static void write_total(const struct page *page) {
    const struct diff *diff = page->diff;
    const struct diff_change *total = &diff->total;
    double percent = 100 / total->before;
    char *change = total->before > 0
                       ? memory_format("%+.1f%% +-%.1f%%", (total->after - total->before) * percent,
                                       margin(total) * percent)
                       : memory_format("+-%s", amount(diff, margin(total)).text);
    printf("%s%s", page->terminal.bold, style(page, total));
    terminal_write_line(&page->terminal, "Total:  ", "%s -> %s %s%s, %s: %s",
                        amount(diff, total->before).text, amount(diff, total->after).text,
                        diff->measure, diff->has_repeats ? " a run" : "", change,
                        total->significant ? "significant" : "not significant");
    free(change);
    fputs(page->terminal.reset, stdout);
}

static void write_row(const struct page *page, const struct diff_row *row) {
    const struct diff *diff = page->diff;
    const struct diff_change *share = &row->share;
    const struct diff_change *weight = &row->weight;
    printf("%6.2f%% %6.2f%% %s%+7.2f %5.*f%c%s", 100 * share->before, 100 * share->after,
           style(page, share), 100 * (share->after - share->before), margin(share) < 0.9995 ? 2 : 0,
           100 * fmin(margin(share), 1), share->significant ? '*' : ' ', page->terminal.reset);
    size_t used = SHARE_COLUMNS;
    if (diff->weights_compare) {
        double difference = weight->after - weight->before;
        printf(" %s%9s %8s%c%s", style(page, weight),
               short_amount(diff, difference < 0 ? "-" : "+", difference).text,
               short_amount(diff, "", margin(weight)).text, weight->significant ? '*' : ' ',
               page->terminal.reset);
        used += WEIGHT_COLUMNS;
    }
    const char *tag = share->before == 0 ? " (new)" : "";
    tag = share->after == 0 ? " (gone)" : tag;
    tag = share->significant ? tag : "";
    used += 1 + strlen(tag);
    size_t room = MAX(page->terminal.width, used + LEAST_NAME_COLUMNS) - used;
    putchar(' ');
    text_write_fitted(stdout, row->name, page->view->whole_names ? SIZE_MAX : room);
    printf("%s\n", tag);
}

static bool is_marked(const struct diff_row *row) {
    return row->share.significant || row->weight.significant;
}

static void write_table(const struct page *page) {
    const struct diff *diff = page->diff;
    size_t asked = page->view->most_rows;
    printf("\n%s%7s %7s %7s %5s ", page->terminal.bold, "Before", "After", "Change", "+-");
    if (diff->weights_compare) {
        printf(" %9s %8s ", diff->unit->title, "+-");
    }
    printf(" Function%s\n", page->terminal.reset);
    size_t most = asked > 0 ? asked : DEFAULT_ROWS;
    size_t shown = 0;
    for (int marked = 1; marked >= 0; marked--) {
        for (size_t index = 0; index < diff->rows.count && shown < most; index++) {
            if (is_marked(&diff->rows.items[index]) == marked) {
                write_row(page, &diff->rows.items[index]);
                shown++;
            }
        }
        most = asked > 0 ? asked : MIN(most, shown + DEFAULT_QUIET_ROWS);
    }
    if (shown < diff->rows.count) {
        printf("%s... and %s more; -n 0 shows all%s\n", page->terminal.dim,
               units_count(diff->rows.count - shown).text, page->terminal.reset);
    }
}

static void write_verdict(const struct page *page) {
    const struct diff *diff = page->diff;
    size_t marked = 0;
    for (size_t index = 0; index < diff->rows.count; index++) {
        marked += is_marked(&diff->rows.items[index]);
    }
    putchar('\n');
    if (diff->tested_rows == 0) {
        terminal_write_line(&page->terminal, "", "No function has enough samples to be tested.");
        return;
    }
    terminal_write_line(
        &page->terminal, "",
        "%s of %s tested function%s changed significantly%s. The margins hold for all of "
        "them at once, with %.0f%% confidence.",
        marked > 0 ? units_count(marked).text : "None", units_count(diff->tested_rows).text,
        text_plural(diff->tested_rows), marked > 0 ? " (*)" : "", 100 * DIFF_CONFIDENCE);
}

static void write_advice(const struct page *page) {
    const struct diff *diff = page->diff;
    const char *samples = diff->is_heap         ? "samples (lower --alloc-interval)"
                          : diff->has_variances ? "samples (run for longer)"
                                                : "samples (run for longer, or raise -F)";
    const char *more = diff->has_repeats || diff->sway > 0 ? "runs" : samples;
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        if (!is_marked(row) && row->share.more_data > 0) {
            terminal_write_line(&page->terminal, "",
                                "The largest unresolved change is %+.2f points in %s. If it is "
                                "real, showing it needs about %.0f times as many %s.",
                                100 * (row->share.after - row->share.before), row->name,
                                row->share.more_data, more);
            break;
        }
    }
    if (diff->total.more_data > 0) {
        terminal_write_line(&page->terminal, "",
                            "The change in the total needs about %.0f times as many runs.",
                            diff->total.more_data);
    }
}

void diff_write_text(const struct diff_view *view) {
    const struct diff *diff = view->diff;
    const struct page page = {view, diff, terminal_for_stdout()};
    write_side(&page, "Before: ", &diff->sides[DIFF_BEFORE]);
    write_side(&page, "After:  ", &diff->sides[DIFF_AFTER]);
    if (diff->weights_compare) {
        write_total(&page);
    }
    write_table(&page);
    write_verdict(&page);
    write_advice(&page);
    for (int warnings = 1; warnings >= 0; warnings--) {
        for (size_t index = 0; index < diff->notes.count; index++) {
            if (diff->notes.items[index].is_warning == warnings) {
                terminal_write_note(&page.terminal, diff->notes.items[index].text, warnings);
            }
        }
    }
}
