#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/diff_words.h"
#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/cli/diff_view.h"

enum {
    DEFAULT_ROWS = 40,
    DEFAULT_QUIET_ROWS = 8, /* of those, without a significant change */
    SHARE_COLUMNS = 30,
    SHORT_WEIGHT_COLUMNS = 20, /* beside the shares */
    WEIGHT_COLUMNS = 45,
    LEAST_NAME_COLUMNS = 20,
    MOST_ADVISED_GROWTH = 20, /* nobody records more times as much to chase a change */
};

struct page {
    const struct diff_view *view;
    const struct diff *diff;
    struct terminal terminal;
};

static const char *style(const struct page *page, const struct diff_change *change) {
    if (!change->significant) {
        return "";
    }
    return change->after > change->before ? page->terminal.red : page->terminal.green;
}

/* Frees the text. */
static void write_line(const struct page *page, const char *lead, char *text) {
    terminal_write_line(&page->terminal, lead, "%s", text);
    free(text);
}

static void write_total(const struct page *page) {
    printf("%s%s", page->terminal.bold, style(page, &page->diff->total));
    write_line(page, "Total:  ", diff_describe_total(page->diff, "->", "+-"));
    fputs(page->terminal.reset, stdout);
}

/* These two return the columns that they took. */
static size_t write_weights(const struct page *page, const struct diff_change *weight) {
    const struct diff *diff = page->diff;
    printf("%8s %8s %s%9s %7s %8s%c%s", diff_amount_text(diff, weight->before).text,
           diff_amount_text(diff, weight->after).text, style(page, weight),
           diff_signed_text(diff, diff_difference(weight)).text, diff_growth_text(weight).text,
           diff_amount_text(diff, diff_margin(weight)).text, weight->significant ? '*' : ' ',
           page->terminal.reset);
    return WEIGHT_COLUMNS;
}

static size_t write_shares(const struct page *page, const struct diff_figures *figures) {
    const struct diff *diff = page->diff;
    const struct diff_change *share = &figures->share;
    const struct diff_change *weight = &figures->weight;
    double margin = fmin(diff_margin(share), 1);
    printf("%6.2f%% %6.2f%% %s%+7.2f %5.*f%c%s", 100 * share->before, 100 * share->after,
           style(page, share), 100 * diff_difference(share), margin < 0.9995 ? 2 : 0, 100 * margin,
           share->significant ? '*' : ' ', page->terminal.reset);
    if (!diff->weights_compare) {
        return SHARE_COLUMNS;
    }
    printf(" %s%9s %8s%c%s", style(page, weight),
           diff_signed_text(diff, diff_difference(weight)).text,
           diff_amount_text(diff, diff_margin(weight)).text, weight->significant ? '*' : ' ',
           page->terminal.reset);
    return SHARE_COLUMNS + SHORT_WEIGHT_COLUMNS;
}

static void write_row(const struct page *page, const struct diff_row *row) {
    const struct diff *diff = page->diff;
    const struct diff_figures *figures = &row->figures[diff->options.scope];
    size_t used =
        diff->by_share ? write_shares(page, figures) : write_weights(page, &figures->weight);
    const char *tag = figures->share.before == 0 ? " (new)" : "";
    tag = figures->share.after == 0 ? " (gone)" : tag;
    tag = diff->by_share && figures->share.significant ? tag : "";
    used += 1 + strlen(tag);
    size_t room = MAX(page->terminal.width, used + LEAST_NAME_COLUMNS) - used;
    putchar(' ');
    text_write_fitted(stdout, row->name, page->view->whole_names ? SIZE_MAX : room);
    printf("%s\n", tag);
}

/* A table of shares has the weights beside them, each with a mark of its own. */
static bool is_marked(const struct diff *diff, const struct diff_row *row) {
    return diff_judged(diff, row, diff->options.scope)->significant ||
           row->figures[diff->options.scope].weight.significant;
}

struct diff_shown diff_choose_rows(const struct diff_view *view) {
    const struct diff *diff = view->diff;
    struct diff_shown shown = {.items = memory_zeroed(diff->rows.count, sizeof(struct diff_row *))};
    size_t most = view->most_rows > 0 ? view->most_rows : DEFAULT_ROWS;
    for (int marked = 1; marked >= 0; marked--) {
        for (size_t index = 0; index < diff->rows.count; index++) {
            const struct diff_row *row = &diff->rows.items[index];
            if (is_marked(diff, row) != marked || !diff_has_weight(row, diff->options.scope)) {
                continue;
            }
            /* Such as _start, whose total only repeats that of main. */
            bool only_passes_on = row->is_library && !diff_has_weight(row, DIFF_SELF);
            if (shown.count < most && (view->most_rows > 0 || !only_passes_on)) {
                shown.items[shown.count++] = row;
            } else {
                shown.left_out++;
                shown.marked_left_out += (size_t)marked;
            }
        }
        most = view->most_rows > 0 ? most : MIN(most, shown.count + DEFAULT_QUIET_ROWS);
    }
    return shown;
}

static void write_titles(const struct page *page) {
    const struct diff *diff = page->diff;
    const char *key = table_key_names[diff->options.key];
    printf("\n%s", page->terminal.bold);
    if (!diff->by_share) {
        printf("%8s %8s %9s %7s %8s ", "Before", "After", "Change", "%", "+-");
    } else {
        printf("%7s %7s %7s %5s ", "Before", "After", "Change", "+-");
    }
    if (diff->by_share && diff->weights_compare) {
        printf(" %9s %8s ", diff->unit->title, "+-");
    }
    printf(" %c%s%s\n", toupper(*key), key + 1, page->terminal.reset);
}

static void write_table(const struct page *page) {
    struct diff_shown shown = diff_choose_rows(page->view);
    write_titles(page);
    for (size_t index = 0; index < shown.count; index++) {
        write_row(page, shown.items[index]);
    }
    if (shown.left_out > 0) {
        printf("%s... and %s more", page->terminal.dim, units_count(shown.left_out).text);
        if (shown.marked_left_out > 0) {
            printf(", %s of them marked", units_count(shown.marked_left_out).text);
        }
        printf("; -n 0 shows all%s\n", page->terminal.reset);
    }
    free(shown.items);
}

static void write_count(const struct page *page) {
    const struct diff *diff = page->diff;
    char *count = diff_describe_count(diff, diff->options.scope);
    bool has_marks = diff_count_significant(diff, diff->options.scope) > 0;
    putchar('\n');
    terminal_write_line(&page->terminal, has_marks ? "* " : "", "%s.", count);
    free(count);
}

static bool is_within_reach(const struct diff_change *change) {
    return change->more_data > 0 && change->more_data <= MOST_ADVISED_GROWTH;
}

static void write_advice(const struct page *page) {
    const struct diff *diff = page->diff;
    const char *samples = diff->is_heap         ? "samples (lower --alloc-interval)"
                          : diff->has_variances ? "samples (run for longer)"
                                                : "samples (run for longer, or raise -F)";
    const char *more = diff->has_repeats ? "runs" : samples;
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        const struct diff_change *change = diff_judged(diff, row, diff->options.scope);
        if (is_marked(diff, row) || change->more_data == 0) {
            continue;
        }
        if (is_within_reach(change)) {
            terminal_write_line(&page->terminal, "",
                                "The largest unresolved change is %s in %s. If it is real, "
                                "showing it needs about %.0f times as many %s.",
                                diff_step_text(diff, diff_difference(change)).text, row->name,
                                change->more_data, more);
        }
        break;
    }
    if (is_within_reach(&diff->total)) {
        terminal_write_line(&page->terminal, "",
                            "The change in the total needs about %.0f times as many runs.",
                            diff->total.more_data);
    }
}

void diff_write_text(const struct diff_view *view) {
    const struct diff *diff = view->diff;
    const struct page page = {view, diff, terminal_for_stdout()};
    write_line(&page, "Before: ", diff_describe_side(&diff->sides[DIFF_BEFORE]));
    write_line(&page, "After:  ", diff_describe_side(&diff->sides[DIFF_AFTER]));
    if (diff->weights_compare) {
        write_total(&page);
    }
    write_table(&page);
    write_count(&page);
    write_advice(&page);
    for (int warnings = 1; warnings >= 0; warnings--) {
        for (size_t index = 0; index < diff->notes.count; index++) {
            if (diff->notes.items[index].is_warning == warnings) {
                terminal_write_note(&page.terminal, diff->notes.items[index].text, warnings);
            }
        }
    }
}
