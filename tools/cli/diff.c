#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/diff_file.h"
#include "tools/cli/diff_verdict.h"
#include "tools/cli/reading.h"

#define MOST_PERCENT 1e6
#define MOST_PERIOD 1e15

struct request {
    const char *fail_above;
    const char *noise;
    const char *period;
    const char *limit;
    const char *format;
    const char *output;
    const char *by;
    const char *sort;
    bool share;
    bool json;
};

struct plan {
    struct diff_options options;
    struct diff_view view;
    enum diff_format format;
    double limit; /* of --fail-above, as a fraction */
};

static const char *const scope_names[DIFF_SCOPES + 1] = {"self", "total"};

static void plan_rows(struct plan *plan, const struct request *request) {
    plan->options.key = cli_reading_key(request->by, &plan->options.label);
    if (plan->options.key == TABLE_BY_LOCK) {
        cli_usage_error("locks cannot be matched between runs. Compare --event lock by function");
    }
    if (plan->options.key != TABLE_BY_FUNCTION &&
        (plan->format == DIFF_HTML || plan->format == DIFF_SVG)) {
        cli_usage_error("a flame graph shows functions, so it cannot go with --by %s", request->by);
    }
    if (request->sort != NULL) {
        plan->options.scope = cli_choice("--sort", request->sort, scope_names, DIFF_SCOPES);
    }
    if (request->limit != NULL) {
        size_t limit = (size_t)cli_number("--limit", request->limit, 0, UINT32_MAX);
        plan->view.most_rows = limit > 0 ? limit : SIZE_MAX;
    }
}

static struct plan make_plan(const struct request *request) {
    struct plan plan = {.options = {.noise = DIFF_DEFAULT_NOISE, .by_share = request->share}};
    if (request->json && (request->format != NULL || request->output != NULL)) {
        cli_usage_error("--json goes to stdout, and cannot go with --format or -o");
    }
    plan.format = diff_file_choose(request->format, request->output);
    if (request->noise != NULL) {
        plan.options.noise = cli_number("--noise", request->noise, 0, 100) / 100;
    }
    if (request->period != NULL) {
        plan.options.folded_period = cli_number("--period", request->period, 1, MOST_PERIOD);
    }
    if (request->fail_above != NULL) {
        plan.limit = cli_number("--fail-above", request->fail_above, 0, MOST_PERCENT) / 100;
    }
    plan_rows(&plan, request);
    return plan;
}

static bool write_view(const struct plan *plan, const struct request *request) {
    if (plan->format != DIFF_NO_FORMAT) {
        return diff_file_write(&plan->view, plan->format, request->output);
    }
    if (request->json) {
        diff_write_json(&plan->view);
    } else {
        diff_write_text(&plan->view);
    }
    return true;
}

/* The last line. It stays out of a stdout that holds another format. */
static int conclude(const struct plan *plan, const struct request *request) {
    const struct diff_view *view = &plan->view;
    bool has_file = request->output != NULL && strcmp(request->output, "-") != 0;
    bool is_text = plan->format == DIFF_NO_FORMAT && !request->json;
    fflush(stdout);
    diff_verdict_tell(view->diff, view->gate);
    if (is_text || has_file || plan->format != DIFF_MARKDOWN) {
        char *reason = diff_verdict_reason(view->diff, view->gate);
        fprintf(is_text ? stdout : stderr, "%s: %s\n", diff_verdict_word(view->gate), reason);
        free(reason);
    }
    return diff_gate_fails(view->gate) ? STATUS_REGRESSION : STATUS_DONE;
}

static int show(struct plan plan, const struct request *request, const struct diff *diff) {
    struct diff_gate gate = {0};
    plan.view.diff = diff;
    if (request->fail_above != NULL && diff->weights_compare) {
        diff_gate_check(&gate, diff, plan.limit);
        plan.view.gate = &gate;
    }
    int status = write_view(&plan, request) ? STATUS_DONE : STATUS_FAILED;
    if (status == STATUS_DONE && plan.view.gate != NULL) {
        status = conclude(&plan, request);
    } else if (status == STATUS_DONE && request->fail_above != NULL) {
        message_error("--fail-above cannot compare times with counts of samples. Give both sides "
                      "in one form, or say with --period what a sample is worth");
        status = STATUS_FAILED;
    }
    diff_gate_free(&gate);
    return status;
}

int command_diff(int argc, char **argv) {
    struct request request = {0};
    struct cli_reading reading;
    const struct cli_option options[] = {
        {"fail-above", "PERCENT",
         "exit with 3 if a function, or the total, grew significantly and by more",
         .value = &request.fail_above},
        {"sort", "self|total", "compare self time (the default), or that with all callees",
         .value = &request.sort, .choices = scope_names},
        {"by", "KEY",
         "function (default), line, file, module, thread, process, program, command, label or "
         "label=KEY",
         .value = &request.by, .choices = table_key_names},
        {"share", NULL, "compare shares of the profile, not time or bytes", .flag = &request.share},
        {"noise", "PERCENT", "how much totals vary, with one run a side; default: 1",
         .value = &request.noise},
        {"period", "VALUE", "what one sample adds in folded text; default: 1",
         .value = &request.period},
        {"limit", "ROWS", "rows to show; 0 is all", 'n', .value = &request.limit},
        {"format", "html|svg|markdown", "a flame graph, or a comment; default: by the suffix of -o",
         'f', .value = &request.format, .choices = diff_format_names},
        {"output", "FILE", "where to write that; default: stdout", 'o', .value = &request.output},
        cli_reading_innermost_option(&reading),
        {"json", NULL, "write JSON", .flag = &request.json},
        {0},
    };
    const struct cli_usage usage = {
        .operands = "BEFORE AFTER",
        .description =
            "Shows how each function's time or memory changed, and marks the changes that "
            "are more than noise. Each side is a recording, folded text, or a folder of "
            "repeated runs. Filters apply to every run.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .examples = "  xagent diff before.xag after.xag\n"
                    "  xagent diff --sort total --fail-above 5 -o comment.md before/ after/\n",
        .least_operands = DIFF_SIDES,
        .most_operands = DIFF_SIDES,
    };
    const char *const *paths = cli_parse(argc, argv, &usage).items;
    if (strcmp(paths[DIFF_BEFORE], "-") == 0 && strcmp(paths[DIFF_AFTER], "-") == 0) {
        cli_usage_error("only one side can come from standard input");
    }
    struct plan plan = make_plan(&request);
    plan.view.whole_names = reading.options.full_names;
    struct diff diff;
    bool loaded =
        cli_reading_check(&reading) &&
        diff_load(&diff, paths[DIFF_BEFORE], paths[DIFF_AFTER], &reading.options, &plan.options);
    cli_reading_free(&reading);
    if (!loaded) {
        return STATUS_FAILED;
    }
    int status = show(plan, &request, &diff);
    diff_free(&diff);
    return status;
}
