#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/estimate.h"
#include "tools/analysis/short_commands.h"
#include "tools/base/text.h"
#include "tools/cli/heading.h"
#include "tools/cli/report.h"
#include "tools/cli/report_timeline.h"
#include "tools/cli/report_waits.h"

enum {
    GAP = 2,
    SHARE_WIDTH = 7,
    LEAST_WEIGHT_WIDTH = 8,
    MARGIN_WIDTH = 4,
    BLOCK_WIDTH = 8,
    YOUNG_WIDTH = 5,
    LEAST_WIDTH_FOR_MARGINS = 60, /* of the terminal */
    LEAST_WIDTH_FOR_BLOCKS = 80,
    LEAST_TREE_WIDTH_FOR_BLOCKS = 100, /* indentation needs room too */
    LEAST_NAME_WIDTH = 16,
    DETAIL_TITLE_WIDTH = 8,
    DETAIL_FRACTION = 4,   /* of the width, at most, for the last column */
    TREE_NAME_WIDTH = 36,  /* kept free of indentation */
    DEPTH_LABEL_WIDTH = 7, /* stands in for indentation that has no room */
};

struct layout {
    const struct report *report;
    struct terminal terminal;
    int weight_width;
    bool shows_margins;
    bool shows_blocks;
    size_t name_width;
    size_t detail_width;
    struct map shown_names; /* by function: how many of the rows that are shown have each name */
};

/* The end of a path says most, so one that is too wide loses whole folders from its start. */
static char *shorten_path(const char *path, size_t width) {
    const char *rest = path;
    size_t rest_width = text_width(path);
    while (rest_width > width && *rest != '\0' && strchr(rest + 1, '/') != NULL) {
        rest = strchr(rest + 1, '/');
        rest_width = strlen("...") + strnlen(rest, width);
    }
    if (rest_width > width && rest != path) {
        return memory_copy_string(rest + 1);
    }
    return memory_format("%s%s", rest != path ? "..." : "", rest);
}

/* Writes a name and its remarks in `width` columns, and returns the columns taken. Rather than
 * shorten the name, a qualifier goes to a line of its own. */
static size_t write_name(const struct layout *layout, const char *name, const char *qualifier,
                         const char *remark, size_t width) {
    size_t room = layout->report->whole_names ? SIZE_MAX : width - strlen(remark);
    bool is_path = layout->report->key == TABLE_BY_LINE || layout->report->key == TABLE_BY_FILE;
    bool wraps =
        qualifier != NULL && text_width(name) + strlen(" ()") + text_width(qualifier) > room;
    char *text = qualifier != NULL && !wraps ? memory_format("%s (%s)", name, qualifier)
                                             : shorten_path(name, is_path ? room : SIZE_MAX);
    size_t taken = text_write_fitted(stdout, text, room) + strlen(remark);
    free(text);
    if (*remark != '\0') {
        printf("%s%s%s", layout->terminal.dim, remark, layout->terminal.reset);
    }
    if (wraps) {
        printf("\n%*s(", (int)(layout->terminal.width - width), "");
        taken = text_write_fitted(stdout, qualifier, width - strlen("()")) + strlen("()");
        putchar(')');
    }
    return taken;
}

static void write_share(const struct layout *layout, uint64_t weight, bool shows_heat) {
    double percent = units_percent(weight, layout->report->profile.total);
    const char *style = shows_heat ? terminal_heat(&layout->terminal, percent) : "";
    printf("%s%*.2f%%%s ", style, SHARE_WIDTH - 1, percent, *style ? layout->terminal.reset : "");
}

static void write_weight(const struct layout *layout, uint64_t weight) {
    struct units_text amount = summary_weight(&layout->report->profile, weight);
    printf("%*s  ", layout->weight_width, weight > 0 ? amount.text : "-");
}

static size_t estimate_width(const struct layout *layout) {
    return (layout->shows_margins ? MARGIN_WIDTH + GAP : 0) +
           (layout->shows_blocks ? BLOCK_WIDTH + 1 + YOUNG_WIDTH + GAP : 0);
}

static void write_estimate_cells(const struct layout *layout, const char *margin, const char *block,
                                 const char *young) {
    if (layout->shows_margins) {
        printf("%*s  ", MARGIN_WIDTH, margin);
    }
    if (layout->shows_blocks) {
        printf("%*s %*s  ", BLOCK_WIDTH, block, YOUNG_WIDTH, young);
    }
}

static struct units_text whole_percent(double share) {
    struct units_text result;
    snprintf(result.text, sizeof(result.text), "%.0f%%", 100 * share);
    return result;
}

static void write_estimate(const struct layout *layout, uint64_t weight,
                           const struct profile_estimate *estimate) {
    if (weight == 0) {
        write_estimate_cells(layout, "", "", "");
        return;
    }
    write_estimate_cells(layout, whole_percent(estimate_margin(estimate) / (double)weight).text,
                         units_bytes(estimate_block_size(estimate)).text,
                         whole_percent(estimate_young_share(estimate)).text);
}

/* The columns of the amount: its own, and those of a heap's estimate. */
static void write_amount_titles(const struct layout *layout, const char *shares,
                                const char *title) {
    printf("%s%s %*s  ", layout->terminal.bold, shares, layout->weight_width, title);
    write_estimate_cells(layout, "+-", "Block", "Young");
}

static const char *qualifier_of(const struct profile *profile, uint32_t function) {
    return function != PROFILE_NONE ? profile->functions.items[function].qualifier : NULL;
}

/* The last column. The caller frees it. */
static char *row_detail(const struct report *report, const struct table_row *row) {
    const struct profile *profile = &report->profile;
    if (profile->is_folded || report->key == TABLE_BY_FILE || report->key == TABLE_BY_LABEL) {
        return memory_copy_string("");
    }
    if (report->key == TABLE_BY_MODULE) {
        const char *path = profile->modules.items[row->subject].path;
        return text_clean(path, (size_t)(text_base_name(path) - path));
    }
    if (report->key == TABLE_BY_THREAD) {
        const struct profile_thread *thread = &profile->threads.items[row->subject];
        return memory_format("%" PRIu64 " %s", thread->tid,
                             profile->processes.items[thread->process].name);
    }
    if (row->processes > 1) {
        return memory_format("%" PRIu32 " pids", row->processes);
    }
    if (report->key == TABLE_BY_PROCESS || row->processes == 1) {
        return memory_format("%" PRIu64, profile->processes.items[row->subject].pid);
    }
    const struct profile_function *function = &profile->functions.items[row->subject];
    if (report->key == TABLE_BY_LINE) {
        return memory_copy_string(function->mark == PROFILE_MARK_NONE ? function->name : "");
    }
    return memory_copy_string(
        function->in_several_modules ? "(several)" : profile->modules.items[function->module].name);
}

static void count_names(struct layout *layout, size_t count) {
    for (size_t index = 0; index < count; index++) {
        uintptr_t name = (uintptr_t)layout->report->table.rows.items[index].name;
        map_set(&layout->shown_names, name, 0, map_intern(&layout->shown_names, name, 0, 0) + 1);
    }
}

/* Room is short, so a row is told apart only from those that are shown. */
static const char *row_qualifier(const struct layout *layout, const struct table_row *row) {
    bool is_needed = layout->report->key == TABLE_BY_FUNCTION &&
                     map_find(&layout->shown_names, (uintptr_t)row->name, 0) > 1;
    return is_needed ? qualifier_of(&layout->report->profile, row->subject) : NULL;
}

static void size_columns(struct layout *layout, size_t count, size_t figures_width) {
    const struct report *report = layout->report;
    size_t longest_name = LEAST_NAME_WIDTH;
    size_t longest_detail = 0;
    for (size_t index = 0; index < count; index++) {
        const struct table_row *row = &report->table.rows.items[index];
        const char *qualifier = row_qualifier(layout, row);
        char *detail = row_detail(report, row);
        size_t name = text_width(row->name) + (row->inlined ? strlen(" (inlined)") : 0) +
                      (qualifier != NULL ? text_width(qualifier) + strlen(" ()") : 0);
        longest_name = name > longest_name ? name : longest_name;
        longest_detail = text_width(detail) > longest_detail ? text_width(detail) : longest_detail;
        free(detail);
    }
    size_t room = layout->terminal.width - figures_width;
    size_t most_detail = layout->terminal.width / DETAIL_FRACTION;
    if (longest_detail > 0 && longest_detail < DETAIL_TITLE_WIDTH) {
        longest_detail = DETAIL_TITLE_WIDTH;
    }
    size_t reserved = longest_detail < most_detail ? longest_detail : most_detail;
    size_t most_name = room > reserved + GAP + LEAST_NAME_WIDTH
                           ? room - (reserved > 0 ? reserved + GAP : 0)
                           : LEAST_NAME_WIDTH;
    layout->name_width = longest_name < most_name ? longest_name : most_name;
    bool has_detail = longest_detail > 0 && room >= layout->name_width + GAP + DETAIL_TITLE_WIDTH;
    layout->detail_width = has_detail ? room - layout->name_width - GAP : 0;
}

static void write_row(const struct layout *layout, const struct table_row *row, bool has_total) {
    const struct report *report = layout->report;
    write_share(layout, row->self.weight, true);
    if (has_total) {
        write_share(layout, row->total.weight, false);
    }
    const struct table_amount *amount = report->by_total ? &row->total : &row->self;
    write_weight(layout, amount->weight);
    write_estimate(layout, amount->weight, &amount->estimate);
    size_t room = layout->name_width + (layout->detail_width > 0 ? GAP + layout->detail_width : 0);
    /* A function's name says more than its module, so a long one takes that column too. */
    size_t taken =
        write_name(layout, row->name, row_qualifier(layout, row), row->inlined ? " (inlined)" : "",
                   report->key == TABLE_BY_FUNCTION ? room : layout->name_width);
    char *detail = row_detail(report, row);
    bool has_room = taken <= layout->name_width || report->whole_names ||
                    taken + GAP + text_width(detail) <= room;
    if (*detail != '\0' && layout->detail_width > 0 && has_room) {
        size_t padding = taken < layout->name_width ? layout->name_width - taken : 0;
        printf("%*s%s", (int)(padding + GAP), "", layout->terminal.dim);
        text_write_fitted(stdout, detail, report->whole_names ? SIZE_MAX : layout->detail_width);
        fputs(layout->terminal.reset, stdout);
    }
    free(detail);
    putchar('\n');
}

static struct units_text weight_title(const struct report *report) {
    const struct unit_type *unit = report->profile.unit;
    struct units_text title;
    if (report->view != REPORT_TABLE || report->key > TABLE_BY_MODULE) {
        snprintf(title.text, sizeof(title.text), "%s", unit->title);
    } else {
        snprintf(title.text, sizeof(title.text), "%s %s", report->by_total ? "Total" : "Self",
                 unit->noun);
    }
    return title;
}

static void write_rest(const struct layout *layout, size_t count) {
    const struct report *report = layout->report;
    uint64_t hidden = 0;
    for (size_t index = count; index < report->table.rows.count; index++) {
        hidden += report->table.rows.items[index].self.weight;
    }
    size_t more = report->table.rows.count - count;
    double percent = units_percent(hidden, report->profile.total);
    if (more == 0) {
        return;
    }
    printf("%s%s more row%s", layout->terminal.dim, units_count(more).text, text_plural(more));
    if (percent >= REPORT_LEAST_PERCENT) {
        printf(" with %.2f%% self", percent);
    }
    bool hides_callers = hidden == 0 && !report->by_total && report->key <= TABLE_BY_MODULE;
    printf("; %s%s shows %s.%s\n", hides_callers ? "--sort total or " : "",
           count == report->most_rows || report->hides_zero_rows ? "--limit 0" : "--min-percent 0",
           hides_callers ? "them" : "all", layout->terminal.reset);
}

static void write_table(struct layout *layout) {
    static const char *const details[TABLE_KEY_COUNT] = {
        "Module", "Function", "", "Folder", "Tid", "Pid", "Pid", "Pid", ""};
    const struct report *report = layout->report;
    const char *key = table_key_names[report->key];
    size_t count = report_row_count(report);
    bool has_total = report->key <= TABLE_BY_MODULE;
    count_names(layout, count);
    size_columns(layout, count,
                 (SHARE_WIDTH + 1) * (1 + has_total) + layout->weight_width + GAP +
                     estimate_width(layout));
    write_amount_titles(layout, has_total ? "   Self   Total" : "  Share",
                        weight_title(report).text);
    printf("%c%s", toupper(key[0]), key + 1);
    if (layout->detail_width > 0) {
        printf("%*s%s", (int)(layout->name_width + GAP - strlen(key)), "", details[report->key]);
    }
    printf("%s\n", layout->terminal.reset);
    for (size_t index = 0; index < count; index++) {
        write_row(layout, &report->table.rows.items[index], has_total);
    }
    map_free(&layout->shown_names);
    write_rest(layout, count);
}

static void write_node(const struct layout *layout, uint32_t index) {
    const struct report *report = layout->report;
    const struct call_node *node = &report->tree.nodes.items[index];
    size_t room = layout->terminal.width - (SHARE_WIDTH + 1) - layout->weight_width - GAP;
    write_share(layout, node->total, report->view == REPORT_CALLERS && node->depth == 1);
    if (report->view == REPORT_TREE) {
        write_share(layout, node->self, true);
        room -= SHARE_WIDTH + 1;
    }
    write_weight(layout, node->total);
    if (report->tree.estimates.count > 0) {
        write_estimate(layout, node->total, &report->tree.estimates.items[index].total);
        room -= estimate_width(layout);
    }
    size_t most_indent =
        room > TREE_NAME_WIDTH + DEPTH_LABEL_WIDTH ? room - TREE_NAME_WIDTH : DEPTH_LABEL_WIDTH;
    size_t indent = node->depth - 1;
    if (indent < most_indent) {
        printf("%*s", (int)indent, "");
    } else {
        printf("%s%*zu>%s", layout->terminal.dim, (int)most_indent - 1, indent,
               layout->terminal.reset);
        indent = most_indent;
    }
    room = room > indent + LEAST_NAME_WIDTH ? room - indent : LEAST_NAME_WIDTH;
    const char *remark = node->is_joined ? " (start-up)" : node->inlined ? " (inlined)" : "";
    write_name(layout, node->name, qualifier_of(&report->profile, node->function), remark, room);
    putchar('\n');
}

static void write_tree(const struct layout *layout) {
    const struct report *report = layout->report;
    bool is_inverted = report->view == REPORT_CALLERS;
    size_t hidden = 0; /* of those within the depth */
    write_amount_titles(layout, is_inverted ? "  Share" : "  Total    Self",
                        weight_title(report).text);
    printf("Function, then its %s%s\n", is_inverted ? "callers" : "callees",
           layout->terminal.reset);
    for (uint32_t node = report_next_node(report, CALL_TREE_ROOT); node != CALL_TREE_ROOT;
         node = report_next_node(report, node)) {
        write_node(layout, node);
    }
    for (size_t index = CALL_TREE_ROOT + 1; index < report->tree.nodes.count; index++) {
        const struct call_node *node = &report->tree.nodes.items[index];
        hidden += node->depth <= report->most_depth && node->total < report->least_weight;
    }
    if (hidden > 0) {
        printf("%sLighter branches are hidden; --min-percent 0 shows all.%s\n",
               layout->terminal.dim, layout->terminal.reset);
    }
}

static void write_legend(const struct layout *layout) {
    const struct report *report = layout->report;
    fputs(layout->terminal.dim, stdout);
    if (report->profile.charges_own_code && report->view == REPORT_TABLE &&
        report->key <= TABLE_BY_FILE) {
        terminal_write_line(
            &layout->terminal, "",
            "Self includes what libraries allocate for it; --innermost shows them.");
    }
    if (layout->shows_margins) {
        terminal_write_line(
            &layout->terminal, "",
            "+- is the 95%% margin of the amount; a smaller --alloc-interval narrows it.");
    }
    if (layout->shows_blocks) {
        terminal_write_line(
            &layout->terminal, "",
            "Block is the usual size. Young is the share of blocks freed within %.0f ms.",
            PROFILE_YOUNG_NS / 1e6);
    }
    fputs(layout->terminal.reset, stdout);
}

static void shorten_commands(struct report *report, const struct layout *layout) {
    size_t taken = SHARE_WIDTH + 1 + layout->weight_width + GAP + estimate_width(layout) + GAP +
                   DETAIL_TITLE_WIDTH;
    if (report->key == TABLE_BY_COMMAND && !report->whole_names) {
        short_commands_fit(&report->table, report_row_count(report),
                           MAX(layout->terminal.width, taken + LEAST_NAME_WIDTH) - taken);
    }
}

void report_write_text(struct report *report) {
    const struct profile *profile = &report->profile;
    struct layout layout = {.report = report, .terminal = terminal_for_stdout()};
    int widest = (int)MAX(strlen(summary_weight(profile, profile->total).text),
                          strlen(weight_title(report).text));
    layout.weight_width = widest > LEAST_WEIGHT_WIDTH ? widest : LEAST_WEIGHT_WIDTH;
    bool is_heap = profile->event_type.is_heap;
    layout.shows_margins =
        is_heap && !report->summary.is_exact && layout.terminal.width >= LEAST_WIDTH_FOR_MARGINS;
    layout.shows_blocks = is_heap && layout.terminal.width >= (report->view == REPORT_TABLE
                                                                   ? LEAST_WIDTH_FOR_BLOCKS
                                                                   : LEAST_TREE_WIDTH_FOR_BLOCKS);
    heading_write(profile, &report->summary, &layout.terminal);
    if (profile->samples.count == 0) {
        return;
    }
    putchar('\n');
    if (report->view == REPORT_TIMELINE) {
        report_timeline_write_text(profile, &layout.terminal);
        return;
    }
    if (report->shows_sites) {
        report_waits_write_text(report, &layout.terminal);
    } else if (report->view == REPORT_TABLE) {
        shorten_commands(report, &layout);
        write_table(&layout);
    } else {
        write_tree(&layout);
    }
    if (is_heap) {
        write_legend(&layout);
    }
}
