/* `xagent annotate`: its options and its heading. */
#include "tools/annotate/annotate.h"
#include "tools/cli/commands.h"
#include "tools/cli/heading.h"
#include "tools/cli/reading.h"
#include "tools/cli/sources.h"

static void write_heading(const struct annotate_view *view) {
    struct summary summary;
    summary_build(&summary, &view->profile, true);
    heading_write(&view->profile, &summary, &view->terminal);
    if (view->with_asm && !summary.is_hardware_event && view->profile.recorded_unit->is_time) {
        annotate_say(view, view->terminal.dim,
                     "A clock has skid: its samples often land just after the slow instruction.");
    }
    summary_free(&summary);
}

int command_annotate(int argc, char **argv) {
    struct cli_reading reading;
    struct annotate_view view = {.loading = &reading.options, .terminal = terminal_for_stdout()};
    const struct cli_option options[] = {
        {"asm", NULL, "also show the instructions, among their lines", .flag = &view.with_asm},
        {"intel", NULL, "the same, in Intel syntax instead of AT&T", .flag = &view.intel},
        {"all", NULL, "skip no lines without samples, and no <module> or <lambda>",
         .flag = &view.show_all},
        {"relative", NULL, "shares of the function, not of the whole profile",
         .flag = &view.relative},
        cli_reading_innermost_option(&reading),
        cli_sources_directory_option(&view.source_options),
        cli_sources_remap_option(&view.source_options),
        {0},
    };
    const struct cli_usage usage = {
        .operands = "FUNCTION FILE...",
        .examples = "  xagent annotate parse app.xag\n"
                    "  xagent annotate --asm --relative parse app.xag\n",
        .description = "Shows a function's source, with a share for each line. Self is the time in "
                       "the line's own code; total includes what it calls, inlined or not. "
                       "FUNCTION is a name as `xagent report` shows it; its namespace, package or "
                       "class may be left out.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .least_operands = 2,
    };
    struct cli_operands operands = cli_parse(argc, argv, &usage);
    view.with_asm |= view.intel;
    bool done = cli_sources_check(&view.source_options, &reading) &&
                cli_reading_load(&reading, &view.profile, operands.items + 1, operands.count - 1);
    if (done) {
        done = annotate_prepare(&view, operands.items[0]);
        if (done) {
            write_heading(&view);
            annotate_write(&view);
        }
        annotate_free(&view);
    }
    cli_sources_free(&view.source_options);
    cli_reading_free(&reading);
    return done ? STATUS_DONE : STATUS_FAILED;
}
