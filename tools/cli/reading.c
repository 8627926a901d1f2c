#include "tools/cli/reading.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/reader/input.h"

const struct cli_option *cli_reading_start(struct cli_reading *reading) {
    struct load_options *options = &reading->options;
    struct profile_filter *filter = &options->filter;
    *reading = (struct cli_reading){
        .table = {
            {"thread", "NAME|TID", "only this thread; * and ? are wildcards",
             .list = &filter->threads},
            {"process", "NAME|PID", "only this process", .list = &filter->processes},
            {"label", "KEY[=VALUE]", "only samples with this label", .list = &filter->labels},
            {"time", "FROM..TO", "only this part: 1.5..4, -30s.., 14:03:10..14:03:12",
             .value = &reading->time_range},
            {"focus", "REGEX", "only stacks with a function that matches", .list = &filter->focus},
            {"ignore", "REGEX", "drop stacks with a function that matches",
             .list = &filter->ignore},
            {"event", "EVENT", "which of the recorded events; default: the first", 'e',
             .value = &options->event},
            {"count", NULL, "count samples, waits, holds or blocks, not their weight",
             .flag = &options->count},
            {"frames", "VIEW", "mixed (Python and C; the default), native or script",
             .value = &reading->frames},
            {"no-inline", NULL, "count inlined code as the function that holds it",
             .flag = &options->no_inline},
            {"fold-libraries", NULL, "count library code as its caller in your own code",
             .flag = &options->folds_libraries},
            {"full-names", NULL, "keep template and parameter lists in names",
             .flag = &options->full_names},
            {"debug-dir", "DIR", "also look for debug files here", .list = &options->debug_dirs},
            {"sysroot", "DIR", "find the recorded files under this root",
             .value = &options->sysroot},
        }};
    filter->refuse = cli_usage_error;
    return reading->table;
}

struct cli_option cli_reading_innermost_option(struct cli_reading *reading) {
    return (struct cli_option){"innermost", NULL,
                               "charge a heap to malloc's caller, even in a library",
                               .flag = &reading->options.innermost};
}

enum table_key cli_reading_key(const char *by, const char **label) {
    size_t size = strlen("label=");
    if (by == NULL) {
        return TABLE_BY_FUNCTION;
    }
    if (strncasecmp(by, "label=", size) == 0 && by[size] != '\0') {
        *label = by + size;
        return TABLE_BY_LABEL;
    }
    return cli_choice("--by", by, table_key_names, TABLE_KEY_COUNT);
}

static void parse_time_range(const char *text, struct profile_filter *filter) {
    const char *fault = time_range_parse(&filter->range, text);
    if (fault != NULL) {
        cli_usage_error("--time '%s' %s", text, fault);
    }
    if (*text == '-' && strstr(text, "..") == NULL) {
        message_warning("--time %s is read as ..%s, the start of the run. For its end, write %s..",
                        text, text + 1, text);
    }
    filter->until_ns = UINT64_MAX;
    if (!time_range_needs_span(&filter->range)) {
        time_range_place(&filter->range, NULL, &filter->from_ns, &filter->until_ns);
    }
}

static enum frame_view parse_frames(const char *text) {
    static const char *const names[] = {
        [FRAMES_MIXED] = "mixed", [FRAMES_NATIVE] = "native", [FRAMES_SCRIPT] = "script"};
    for (enum frame_view view = 0; view < COUNT_OF(names); view++) {
        if (strcmp(text, names[view]) == 0) {
            return view;
        }
    }
    cli_usage_error("--frames takes mixed, native or script, not '%s'", text);
}

static bool check_folder(const char *option, const char *path) {
    return path == NULL || input_is_folder(path) ||
           message_error("%s %s: there is no such folder", option, path);
}

bool cli_reading_check_folders(const struct load_options *options) {
    for (size_t index = 0; index < options->debug_dirs.count; index++) {
        if (!check_folder("--debug-dir", options->debug_dirs.items[index])) {
            return false;
        }
    }
    return check_folder("--sysroot", options->sysroot);
}

bool cli_reading_check(struct cli_reading *reading) {
    struct load_options *options = &reading->options;
    if (reading->time_range != NULL) {
        parse_time_range(reading->time_range, &options->filter);
    }
    if (reading->frames != NULL) {
        options->frames = parse_frames(reading->frames);
    }
    return cli_reading_check_folders(options);
}

bool cli_reading_load(struct cli_reading *reading, struct profile *profile,
                      const char *const *paths, size_t count) {
    return cli_reading_check(reading) && profile_load(profile, paths, count, &reading->options);
}

void cli_reading_free(struct cli_reading *reading) {
    for (const struct cli_option *option = reading->table; option->name != NULL; option++) {
        if (option->list != NULL) {
            free(option->list->items);
        }
    }
}
