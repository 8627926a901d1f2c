#include "tools/cli/annotate.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/cli/commands.h"
#include "tools/cli/heading.h"
#include "tools/cli/reading.h"
#include "tools/cli/sources.h"
#include "tools/symbols/symbols.h"

static void write_heading(const struct annotate_view *view) {
    struct summary summary;
    summary_build(&summary, &view->profile, true);
    heading_write(&view->profile, &summary, &view->terminal);
    if (view->with_asm && !summary.is_hardware_event &&
        view->profile.unit == FORMAT_UNIT_NANOSECONDS) {
        annotate_say(view, view->terminal.dim,
                     "A clock has skid: its samples often land just after the slow instruction.");
    }
    summary_free(&summary);
}

static void write_title(const struct annotate_view *view, const struct annotate_subject *subject) {
    const struct profile *profile = &view->profile;
    const struct profile_function *function = subject->function;
    putchar('\n');
    annotate_say(view, view->terminal.bold, "%s%s", profile_qualified_name(function),
                 function->inlined ? " [inlined]" : "");
    annotate_say(view, "", "Self %.2f%% (%s), total %.2f%% (%s). Shares are of %s.",
                 units_percent(subject->amount.self, profile->total),
                 summary_weight(profile, subject->amount.self).text,
                 units_percent(subject->amount.total, profile->total),
                 summary_weight(profile, subject->amount.total).text,
                 view->relative ? "this total" : "the profile");
}

static bool annotate(struct annotate_view *view, const char *name) {
    if (view->profile.is_folded) {
        return message_error("%s is folded text, which has no lines or addresses to annotate. Use "
                             "the recording that it was made from",
                             view->profile.inputs.items[0]);
    }
    if (!annotate_find_subjects(view, name)) {
        return false;
    }
    annotate_tally(view);
    write_heading(view);
    struct symbolizer *symbolizer = view->with_asm ? annotate_start_symbolizer(view) : NULL;
    for (size_t index = 0; index < view->subjects.count; index++) {
        const struct annotate_subject *subject = &view->subjects.items[index];
        view->whole = view->relative ? subject->amount.total : view->profile.total;
        write_title(view, subject);
        annotate_write_lines(view, subject);
        if (symbolizer != NULL) {
            annotate_write_instructions(view, subject, symbolizer);
        }
    }
    if (symbolizer != NULL) {
        symbolizer_destroy(symbolizer);
    }
    return true;
}

static void free_results(struct annotate_view *view) {
    for (size_t index = 0; index < view->subjects.count; index++) {
        free(view->subjects.items[index].lines.items);
        free(view->subjects.items[index].spots.items);
    }
    for (size_t index = 0; index < view->sources.count; index++) {
        source_file_free(&view->sources.items[index].file);
    }
    free(view->subjects.items);
    free(view->sources.items);
    profile_free(&view->profile);
}

int command_annotate(int argc, char **argv) {
    struct cli_reading reading;
    struct annotate_view view = {.loading = &reading.options, .terminal = terminal_for_stdout()};
    const struct cli_option options[] = {
        {"asm", NULL, "also show the instructions, among their lines", .flag = &view.with_asm},
        {"intel", NULL, "the same, in Intel syntax instead of AT&T", .flag = &view.intel},
        {"all", NULL, "do not skip long stretches without samples", .flag = &view.show_all},
        {"relative", NULL, "shares of the function, not of the whole profile",
         .flag = &view.relative},
        cli_sources_directory_option(&view.source_options),
        cli_sources_remap_option(&view.source_options),
        {0},
    };
    const struct cli_usage usage = {
        .operands = "FUNCTION FILE...",
        .description = "Shows a function's source, with a share for each line. Self is the time in "
                       "the line's own code; total includes what it calls, inlined or not. "
                       "FUNCTION is a name as `xagent report` shows it; the namespace may be left "
                       "out.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .least_operands = 2,
    };
    struct cli_operands operands = cli_parse(argc, argv, &usage);
    view.with_asm |= view.intel;
    bool done = cli_sources_check(&view.source_options, &reading) &&
                cli_reading_load(&reading, &view.profile, operands.items + 1, operands.count - 1);
    if (done) {
        done = annotate(&view, operands.items[0]);
        free_results(&view);
    }
    cli_sources_free(&view.source_options);
    cli_reading_free(&reading);
    return done ? STATUS_DONE : STATUS_FAILED;
}
