#include "tools/cli/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/start_up.h"
#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/heading.h"
#include "tools/cli/reading.h"
#include "tools/cli/report_locks.h"
#include "tools/profile/filter.h"

enum { DEFAULT_ROWS = 40, MOST_TIMELINE_ROWS = 1000 };
#define DEFAULT_TREE_PERCENT 0.5

struct request {
    const char *by;
    const char *sort;
    const char *limit;
    const char *min_percent;
    const char *depth;
    const char *callers_of;
    const char *callees_of;
    bool timeline;
    bool tree;
    bool callers;
    bool json;
    bool idle;
};

size_t report_row_count(const struct report *report) {
    size_t count = 0;
    for (; count < report->table.rows.count && count < report->most_rows; count++) {
        const struct table_row *row = &report->table.rows.items[count];
        uint64_t weight = report->by_total ? row->total.weight : row->self.weight;
        bool is_zero = report->hides_zero_rows && count > 0 &&
                       units_percent(weight, report->profile.total) < REPORT_LEAST_PERCENT;
        if (report->view == REPORT_TABLE && (weight < report->least_weight || is_zero)) {
            break;
        }
    }
    return count;
}

uint32_t report_next_node(const struct report *report, uint32_t node) {
    node = call_tree_next(&report->tree, node,
                          report->tree.nodes.items[node].depth < report->most_depth);
    while (node != CALL_TREE_ROOT && report->tree.nodes.items[node].total < report->least_weight) {
        node = call_tree_next(&report->tree, node, false);
    }
    return node;
}

static const char *const sort_keys[] = {"self", "total", NULL};

static enum report_view choose_view(const struct request *request) {
    bool shows_callers = request->callers || request->callers_of != NULL;
    if (shows_callers && request->callees_of != NULL) {
        cli_usage_error("a tree shows either callers or callees, so ask for one at a time");
    }
    bool shows_tree = request->tree || request->callees_of != NULL || request->depth != NULL;
    if (request->timeline && (shows_callers || shows_tree)) {
        cli_usage_error("--timeline cannot go with the options of trees");
    }
    return request->timeline ? REPORT_TIMELINE
           : shows_callers   ? REPORT_CALLERS
           : shows_tree      ? REPORT_TREE
                             : REPORT_TABLE;
}

/* Where the first level is the subject, the depth counts its callers or callees. */
static uint32_t choose_depth(const struct request *request) {
    if (request->depth == NULL) {
        return UINT32_MAX;
    }
    bool has_subject =
        request->callers || request->callers_of != NULL || request->callees_of != NULL;
    return (uint32_t)cli_number("--depth", request->depth, !has_subject, INT32_MAX) + has_subject;
}

/* Returns the least share to show, in percent. */
static double plan(struct report *report, const struct request *request) {
    report->key = cli_reading_key(request->by, &report->label);
    report->by_total = cli_choice("--sort", request->sort != NULL ? request->sort : "self",
                                  sort_keys, COUNT_OF(sort_keys) - 1) == 1;
    report->view = choose_view(request);
    report->most_depth = choose_depth(request);
    report->hides_zero_rows =
        !request->json && request->limit == NULL && request->min_percent == NULL;
    if (report->view != REPORT_TABLE && report->key != TABLE_BY_FUNCTION) {
        cli_usage_error("trees and --timeline show functions, so they cannot go with --by %s",
                        request->by);
    }
    report->most_rows = request->json || request->min_percent != NULL ? SIZE_MAX : DEFAULT_ROWS;
    if (request->limit != NULL) {
        size_t limit = (size_t)cli_number("--limit", request->limit, 0, UINT32_MAX);
        report->most_rows = limit > 0 ? limit : SIZE_MAX;
    }
    if (request->min_percent != NULL) {
        return cli_number("--min-percent", request->min_percent, 0, 100);
    }
    return report->view == REPORT_TABLE ? 0 : DEFAULT_TREE_PERCENT;
}

/* Whoever says how to group or sort gets that table. A count of wall samples has no states. */
static bool wants_sites(const struct report *report, const struct request *request) {
    const struct profile *profile = &report->profile;
    return profile->event_type.includes_sleep && report->view == REPORT_TABLE &&
           request->by == NULL && request->sort == NULL && !report->lacks_libraries &&
           (!profile->is_counted || profile->event_type.view == EVENT_VIEW_BLOCKED);
}

/* A function that was asked for keeps its line. */
static void join_start_up(struct call_tree *tree, const struct profile *profile,
                          const bool *chosen) {
    bool *joins = start_up_find(tree, profile);
    for (size_t node = 0; node < tree->nodes.count; node++) {
        joins[node] = joins[node] && !chosen[tree->nodes.items[node].function];
    }
    call_tree_join(tree, joins);
    free(joins);
}

/* The weight of the stacks that hold a chosen function. */
static uint64_t weigh_chosen(const struct call_tree *tree, const bool *chosen) {
    uint64_t weight = 0;
    for (uint32_t node = call_tree_next(tree, CALL_TREE_ROOT, true); node != CALL_TREE_ROOT;) {
        uint32_t function = tree->nodes.items[node].function;
        bool is_chosen = function != PROFILE_NONE && chosen[function];
        weight += is_chosen ? tree->nodes.items[node].total : 0;
        node = call_tree_next(tree, node, !is_chosen);
    }
    return weight;
}

static uint64_t share_of(uint64_t whole, double percent) {
    return (uint64_t)ceil((double)whole * percent / 100);
}

static void build_tree(struct report *report, const struct request *request,
                       const struct profile_filter *filter) {
    const struct profile *profile = &report->profile;
    const char *pattern = request->callers_of != NULL ? request->callers_of : request->callees_of;
    bool is_whole = report->view == REPORT_TREE && pattern == NULL;
    bool *chosen = memory_zeroed(profile->functions.count, sizeof(*chosen));
    if (pattern != NULL) {
        filter_match_functions(profile, filter,
                               request->callers_of != NULL ? "--callers-of" : "--callees-of",
                               pattern, chosen);
    }
    struct call_tree tree;
    call_tree_build(&tree, profile,
                    (struct call_tree_options){.by_process = is_whole && report->summary.images > 1,
                                               .merges_recursion = pattern != NULL});
    if (!request->json) {
        join_start_up(&tree, profile, chosen);
    }
    /* A light function has callers too. */
    if (pattern != NULL && request->min_percent == NULL) {
        report->least_weight = share_of(weigh_chosen(&tree, chosen), report->least_percent);
    }
    if (is_whole) {
        report->tree = tree;
    } else if (pattern == NULL) {
        call_tree_invert(&report->tree, &tree, report->least_weight);
    } else {
        (request->callers_of != NULL ? call_tree_callers_of : call_tree_callees_of)(
            &report->tree, &tree, chosen, report->least_weight);
    }
    if (!is_whole) {
        call_tree_free(&tree);
    }
    free(chosen);
}

static void build_table(struct report *report) {
    if (report->label == NULL) {
        table_build(&report->table, &report->profile, report->key);
        return;
    }
    table_build_by_label(&report->table, &report->profile, report->label);
    if (report->table.rows.count == 1 && strchr(report->table.rows.items[0].name, '=') == NULL) {
        message_warning("no sample has the label '%s'; --by label lists all", report->label);
    }
}

/* Functions without a name do not change a table of modules, processes or labels. */
static bool shows_code(const struct report *report) {
    return report->key == TABLE_BY_FUNCTION || report->key == TABLE_BY_LINE ||
           report->key == TABLE_BY_FILE;
}

static void analyse(struct report *report, double least_percent, bool is_json) {
    const struct profile *profile = &report->profile;
    report->least_percent = least_percent;
    report->least_weight = share_of(profile->total, least_percent);
    summary_build(&report->summary, profile, is_json || shows_code(report));
    build_table(report);
    if (report->by_total) {
        table_sort_by_total(&report->table);
    }
}

int command_report(int argc, char **argv) {
    struct request request = {0};
    struct cli_reading reading;
    const struct cli_option options[] = {
        {"by", "KEY",
         "function (default), line, file, module, thread, process, program, command, label, "
         "label=KEY or lock",
         .value = &request.by, .choices = table_key_names},
        {"tree", NULL, "show the call tree, outermost first", .flag = &request.tree},
        {"callers", NULL, "show the hottest functions and who calls them",
         .flag = &request.callers},
        {"callers-of", "REGEX", "show who calls the functions that match",
         .value = &request.callers_of},
        {"callees-of", "REGEX", "show what the functions that match call",
         .value = &request.callees_of},
        {"depth", "LEVELS", "show only this many levels of a tree", .value = &request.depth},
        {"timeline", NULL, "show the load over time, to find the --time of a spike",
         .flag = &request.timeline},
        {"sort", "ORDER", "self (default) or total", .value = &request.sort, .choices = sort_keys},
        {"limit", "ROWS", "rows of a table: 40, or all with --json; 0 is all", 'n',
         .value = &request.limit},
        {"min-percent", "SHARE", "hide what is below this share; 0.5 in trees",
         .value = &request.min_percent},
        {"idle", NULL, "list the waits of threads that only idle too", .flag = &request.idle},
        cli_reading_innermost_option(&reading),
        {"json", NULL, "write JSON", .flag = &request.json},
        {0},
    };
    const struct cli_usage usage = {
        .operands = "FILE...",
        .examples = "  xagent report app.xag\n"
                    "  xagent report --event live --by line server.xag\n",
        .description =
            "Shows where the time or the memory went. Self is the time in a function's own code; "
            "total includes what it calls. A FILE is a recording, folded text, a pprof file, the "
            "text of perf script, a folder "
            "of either, or - for stdin. Several are merged.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .least_operands = 1,
    };
    struct cli_operands files = cli_parse(argc, argv, &usage);
    struct report report = {.whole_names = reading.options.full_names,
                            .lacks_libraries = reading.options.folds_libraries};
    double least_percent = plan(&report, &request);
    if (report.key == TABLE_BY_LOCK) {
        bool is_shown = report_locks(
            &reading, files,
            (struct lock_report_options){
                report.most_rows, report.hides_zero_rows ? REPORT_LEAST_PERCENT : least_percent,
                request.json});
        cli_reading_free(&reading);
        return is_shown ? STATUS_DONE : STATUS_FAILED;
    }
    if (report.view == REPORT_TIMELINE) {
        reading.options.timeline_rows =
            request.limit != NULL ? MIN(report.most_rows, MOST_TIMELINE_ROWS) : DEFAULT_ROWS;
    }
    bool loaded = cli_reading_load(&reading, &report.profile, files.items, files.count);
    cli_reading_free(&reading);
    if (!loaded) {
        return STATUS_FAILED;
    }
    report.shows_sites = wants_sites(&report, &request);
    report.shows_idle = request.idle;
    analyse(&report, least_percent, request.json);
    if (report_has_tree(&report)) {
        build_tree(&report, &request, &reading.options.filter);
    }
    if (request.json) {
        /* A script may read only the rows, so what they lack is said on stderr too. */
        if (report.profile.sample_count == 0 || report.summary.unfinished_images > 0 ||
            report.summary.lost_samples > 0) {
            heading_warn(&report.profile, &report.summary);
        }
        table_name_uniquely(&report.table, &report.profile, report.key);
        report_write_json(&report);
    } else {
        report_write_text(&report);
    }
    call_tree_free(&report.tree);
    table_free(&report.table);
    summary_free(&report.summary);
    profile_free(&report.profile);
    return STATUS_DONE;
}
