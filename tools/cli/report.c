#include "tools/cli/report.h"

#include <math.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/heading.h"
#include "tools/cli/reading.h"
#include "tools/cli/report_locks.h"

enum { DEFAULT_ROWS = 40 };
#define DEFAULT_TREE_PERCENT 0.5

struct request {
    const char *by;
    const char *sort;
    const char *limit;
    const char *min_percent;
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
        if (report->view == REPORT_TABLE && weight < report->least_weight) {
            break;
        }
    }
    return count;
}

uint32_t report_next_node(const struct report *report, uint32_t node) {
    node = call_tree_next(&report->tree, node, true);
    while (node != CALL_TREE_ROOT && report->tree.nodes.items[node].total < report->least_weight) {
        node = call_tree_next(&report->tree, node, false);
    }
    return node;
}

static const char *const sort_keys[] = {"self", "total", NULL};

static void choose_key(struct report *report, const char *by) {
    size_t size = strlen("label=");
    if (strncasecmp(by, "label=", size) == 0 && by[size] != '\0') {
        report->label = by + size;
        by = "label";
    }
    report->key = cli_choice("--by", by, table_key_names, TABLE_KEY_COUNT);
}

/* Returns the least share to show, in percent. */
static double plan(struct report *report, const struct request *request) {
    choose_key(report, request->by != NULL ? request->by : "function");
    report->by_total = cli_choice("--sort", request->sort != NULL ? request->sort : "self",
                                  sort_keys, COUNT_OF(sort_keys) - 1) == 1;
    report->view = request->callers ? REPORT_CALLERS : request->tree ? REPORT_TREE : REPORT_TABLE;
    if (report->view != REPORT_TABLE && report->key != TABLE_BY_FUNCTION) {
        cli_usage_error("--tree and --callers show functions, so they cannot go with --by %s",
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
           request->by == NULL && request->sort == NULL &&
           (!profile->is_counted || profile->event_type.view == EVENT_VIEW_BLOCKED);
}

/* A heap has few allocating functions, which their many callers would crowd out. */
static bool hides_callers(const struct report *report, const struct request *request) {
    return report->profile.event_type.is_heap && report->view == REPORT_TABLE && !request->json &&
           request->limit == NULL && request->min_percent == NULL;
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

static void analyse(struct report *report, double least_percent) {
    const struct profile *profile = &report->profile;
    report->least_percent = least_percent;
    report->least_weight = (uint64_t)ceil((double)profile->total * least_percent / 100);
    summary_build(&report->summary, profile, true);
    build_table(report);
    if (report->by_total) {
        table_sort_by_total(&report->table);
    }
    if (report->view != REPORT_TABLE) {
        bool by_process = report->view == REPORT_TREE && report->summary.images > 1;
        call_tree_build(&report->tree, profile,
                        (struct call_tree_options){.by_process = by_process});
    }
    if (report->view == REPORT_CALLERS) {
        struct call_tree callees = report->tree;
        call_tree_invert(&report->tree, &callees, report->least_weight);
        call_tree_free(&callees);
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
    struct report report = {.whole_names = reading.options.full_names};
    double least_percent = plan(&report, &request);
    if (report.key == TABLE_BY_LOCK) {
        bool is_shown = report_locks(
            &reading, files,
            (struct lock_report_options){report.most_rows, least_percent, request.json});
        cli_reading_free(&reading);
        return is_shown ? STATUS_DONE : STATUS_FAILED;
    }
    bool loaded = cli_reading_load(&reading, &report.profile, files.items, files.count);
    cli_reading_free(&reading);
    if (!loaded) {
        return STATUS_FAILED;
    }
    report.shows_sites = wants_sites(&report, &request);
    report.shows_idle = request.idle;
    analyse(&report, least_percent);
    if (hides_callers(&report, &request)) {
        report.least_weight = 1;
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
