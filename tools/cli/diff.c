#include "tools/cli/diff.h"

#include <stdio.h>
#include <string.h>

#include "tools/analysis/heap_findings.h"
#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/diff_graph.h"
#include "tools/cli/reading.h"

enum { MOST_NAMED_REGRESSIONS = 5 };
#define MOST_PERCENT 1e6
#define MOST_PERIOD 1e15

struct request {
    const char *fail_above;
    const char *noise;
    const char *period;
    const char *limit;
    const char *format;
    const char *output;
    bool json;
};

static struct diff_options plan(struct diff_view *view, const struct request *request) {
    struct diff_options options = {.noise = DIFF_DEFAULT_NOISE};
    if (request->noise != NULL) {
        options.noise = cli_number("--noise", request->noise, 0, 100) / 100;
    }
    if (request->period != NULL) {
        options.folded_period = cli_number("--period", request->period, 1, MOST_PERIOD);
    }
    if (request->fail_above != NULL) {
        view->has_limit = true;
        view->limit = cli_number("--fail-above", request->fail_above, 0, MOST_PERCENT) / 100;
    }
    if (request->limit != NULL) {
        size_t limit = (size_t)cli_number("--limit", request->limit, 0, UINT32_MAX);
        view->most_rows = limit > 0 ? limit : SIZE_MAX;
    }
    return options;
}

static void tell_regression(const struct diff *diff, const char *name,
                            const struct diff_change *weight) {
    if (weight->before > 0) {
        message_error("regression: %s grew by %.1f%% in %s", name,
                      100 * (weight->after / weight->before - 1), diff->measure);
    } else if (diff->total.before == 0) {
        message_error("regression: %s has %s, where there was none", name, diff->measure);
    } else {
        message_error("regression: %s is new, and adds %.1f%% to the %s", name,
                      100 * weight->after / diff->total.before, diff->measure);
    }
}

static bool hides_growth(const struct diff_side *side) {
    bool hides = false;
    for (size_t index = 0; index < side->runs.count; index++) {
        hides |= heap_fell_at_exit(&side->runs.items[index].profile);
    }
    return hides;
}

/* The verdict goes to stderr, so that a CI log has it whatever the format. */
static int check_limit(const struct diff *diff, double limit) {
    if (!diff->weights_compare) {
        message_error("--fail-above cannot compare times with counts of samples. Give both sides "
                      "in one form, or say with --period what a sample is worth");
        return STATUS_FAILED;
    }
    fflush(stdout);
    size_t count = 0;
    if (diff_total_regressed(diff, limit)) {
        tell_regression(diff, "the total", &diff->total);
        count++;
    }
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        if (diff_row_regressed(diff, row, limit) && count++ < MOST_NAMED_REGRESSIONS) {
            tell_regression(diff, row->name, &row->weight);
        }
    }
    if (count > MOST_NAMED_REGRESSIONS) {
        message_error("regression: and %zu more", count - MOST_NAMED_REGRESSIONS);
    }
    if (count == 0 && diff->total.before > 0 && diff->total.high > limit * diff->total.before) {
        message_warning("no regression is proven, but the total may have grown by up to %.1f%%. "
                        "More runs would narrow that.",
                        100 * diff->total.high / diff->total.before);
    }
    if (count == 0 && hides_growth(&diff->sides[DIFF_AFTER])) {
        message_warning("this check cannot see what the program freed as it exited, which is most "
                        "of its heap. Check --event peak too.");
    }
    return count > 0 ? STATUS_REGRESSION : STATUS_DONE;
}

int command_diff(int argc, char **argv) {
    struct request request = {0};
    struct cli_reading reading;
    const struct cli_option options[] = {
        {"fail-above", "PERCENT",
         "exit with 3 if a function, or the total, grew significantly and by more",
         .value = &request.fail_above},
        {"noise", "PERCENT", "how much totals vary, with one run a side; default: 1",
         .value = &request.noise},
        {"period", "VALUE", "what one sample adds in folded text; default: inferred",
         .value = &request.period},
        {"limit", "ROWS", "rows to show; 0 is all", 'n', .value = &request.limit},
        {"format", "html|svg", "draw a differential flame graph; default: by the suffix of -o", 'f',
         .value = &request.format},
        {"output", "FILE", "where to write the flame graph; default: stdout", 'o',
         .value = &request.output},
        cli_reading_innermost_option(&reading),
        {"json", NULL, "write JSON", .flag = &request.json},
        {0},
    };
    const struct cli_usage usage = {
        .operands = "BEFORE AFTER",
        .description =
            "Shows how each function's self time or memory changed, and marks the changes that "
            "are more than noise. Each side is a recording, folded text, or a folder of "
            "repeated runs. Filters apply to every run.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .least_operands = DIFF_SIDES,
        .most_operands = DIFF_SIDES,
    };
    const char *const *paths = cli_parse(argc, argv, &usage).items;
    if (strcmp(paths[DIFF_BEFORE], "-") == 0 && strcmp(paths[DIFF_AFTER], "-") == 0) {
        cli_usage_error("only one side can come from standard input");
    }
    diff_graph_writer *graph = diff_graph_choose(request.format, request.output, request.json);
    struct diff diff;
    struct diff_view view = {.diff = &diff, .whole_names = reading.options.full_names};
    struct diff_options diff_options = plan(&view, &request);
    bool loaded =
        cli_reading_check(&reading) &&
        diff_load(&diff, paths[DIFF_BEFORE], paths[DIFF_AFTER], &reading.options, &diff_options);
    cli_reading_free(&reading);
    if (!loaded) {
        return STATUS_FAILED;
    }
    int status = STATUS_DONE;
    if (graph != NULL) {
        status = diff_graph_write(&diff, graph, request.output) ? STATUS_DONE : STATUS_FAILED;
    } else if (request.json) {
        diff_write_json(&view);
    } else {
        diff_write_text(&view);
    }
    if (status == STATUS_DONE && view.has_limit) {
        status = check_limit(&diff, view.limit);
    }
    diff_free(&diff);
    return status;
}
