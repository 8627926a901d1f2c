#include "tools/cli/info.h"

#include "tools/cli/commands.h"
#include "tools/cli/reading.h"
#include "tools/profile/filter.h"
#include "tools/reader/symbolize_locks.h"

int command_info(int argc, char **argv) {
    bool json = false;
    struct cli_reading reading;
    const struct cli_option options[] = {{"json", NULL, "write JSON", .flag = &json}, {0}};
    const struct cli_usage usage = {
        .operands = "FILE...",
        .examples = "  xagent info app.xag\n",
        .description = "Shows what a recording holds: the clock and the rate that were really "
                       "obtained, what is missing, what profiling cost, and every fallback that "
                       "the agent took. It needs none of the recorded binaries.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .least_operands = 1,
    };
    struct cli_operands files = cli_parse(argc, argv, &usage);
    struct profile profile;
    bool is_named = filter_needs_names(&reading.options.filter);
    reading.options.skip_symbols = !is_named;
    bool loaded = cli_reading_load(&reading, &profile, files.items, files.count);
    if (loaded && profile.stuck.count > 0) {
        symbolize_locks(&profile, &reading.options);
    }
    cli_reading_free(&reading);
    if (!loaded) {
        return STATUS_FAILED;
    }
    struct summary summary;
    summary_build(&summary, &profile, is_named);
    (json ? info_write_json : info_write_text)(&profile, &summary);
    summary_free(&summary);
    profile_free(&profile);
    return STATUS_DONE;
}
