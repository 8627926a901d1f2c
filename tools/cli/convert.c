#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/output.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/heading.h"
#include "tools/cli/reading.h"
#include "tools/cli/sources.h"
#include "tools/export/export.h"
#include "tools/profile/event_list.h"
#include "tools/reader/symbolize_locks.h"

enum { MOST_FORMATS = 16, FORMAT_HELP_SIZE = 2048 };

static void describe_formats(char *text, size_t size) {
    size_t used = (size_t)snprintf(text, size, "Formats:\n");
    for (const struct exporter *const *next = exporters; *next != NULL && used < size; next++) {
        used += (size_t)snprintf(text + used, size - used, "  %-12s%-20s%s\n", (*next)->name,
                                 (*next)->suffixes[0], (*next)->summary);
    }
}

static size_t list_formats(const char *names[MOST_FORMATS]) {
    size_t count = 0;
    for (; count < MOST_FORMATS && exporters[count] != NULL; count++) {
        names[count] = exporters[count]->name;
    }
    return count;
}

static const struct exporter *choose_format(const char *format, const char *path) {
    const struct exporter *exporter = path != NULL ? exporter_for_path(path) : NULL;
    if (format != NULL) {
        const char *names[MOST_FORMATS];
        size_t count = list_formats(names);
        exporter = exporters[cli_choice("--format", format, names, count)];
    } else if (path == NULL) {
        cli_usage_error("convert needs --format, or -o with a suffix that names a format");
    } else if (exporter == NULL) {
        cli_usage_error("the suffix of '%s' names no format, so --format is needed", path);
    }
    if (exporter->is_binary && (path == NULL || strcmp(path, "-") == 0) && isatty(STDOUT_FILENO)) {
        cli_usage_error("%s is a binary format: give -o FILE, or redirect it", exporter->name);
    }
    return exporter;
}

static bool load(struct profile_set *profiles, const struct exporter *exporter,
                 struct cli_reading *reading, struct cli_operands files) {
    const struct load_options *options = &reading->options;
    if (!cli_reading_check(reading)) {
        return false;
    }
    if (exporter->scope == EXPORT_ALL ||
        (exporter->scope == EXPORT_ALL_UNLESS_CHOSEN && options->event == NULL)) {
        return profile_load_set(profiles, files.items, files.count, options);
    }
    *profiles = (struct profile_set){.items = memory_zeroed(1, sizeof(struct profile)), .count = 1};
    return profile_load(profiles->items, files.items, files.count, options);
}

static void name_locks(struct profile_set *profiles, const struct load_options *options) {
    for (struct profile *profile = profiles->items; profile < profiles->items + profiles->count;
         profile++) {
        if (profile->event_type.is_lock) {
            symbolize_locks(profile, options);
            /* No export lists the threads that are stuck, so the warning of them must stay. */
            profile->has_lock_names = false;
        }
    }
}

static bool all_have_finding(const struct summary *summaries, size_t count, const char *text) {
    size_t holders = 0;
    for (const struct summary *summary = summaries; summary < summaries + count; summary++) {
        bool has_it = false;
        for (size_t index = 0; index < summary->findings.count; index++) {
            has_it |= strcmp(summary->findings.items[index].text, text) == 0;
        }
        holders += has_it;
    }
    return holders == count;
}

/* A finding that holds for only some of the profiles says for which. Loading a set has made sure
 * that the others are shown once. */
static void warn(const struct profile_set *profiles) {
    struct summary *summaries = memory_zeroed(profiles->count, sizeof(*summaries));
    for (size_t index = 0; index < profiles->count; index++) {
        summary_build(&summaries[index], &profiles->items[index], true);
    }
    for (size_t index = 0; index < profiles->count; index++) {
        const struct profile *profile = &profiles->items[index];
        heading_warn_of_notes(profile);
        for (size_t next = 0; next < summaries[index].findings.count; next++) {
            const struct summary_finding *finding = &summaries[index].findings.items[next];
            if (finding->is_warning &&
                all_have_finding(summaries, profiles->count, finding->text)) {
                message_warning("%s", finding->text);
            } else if (finding->is_warning) {
                message_warning("%s: %s", profile->event, finding->text);
            }
        }
    }
    for (size_t index = 0; index < profiles->count; index++) {
        summary_free(&summaries[index]);
    }
    free(summaries);
}

static void name_other_profiles(const struct exporter *exporter, const struct profile *profile) {
    if (profile->events.count > 1) {
        char *others = event_list_join(&profile->events, profile->event);
        message_note(
            "wrote the %s profile, as the %s format holds one. Use --event for the others: %s",
            profile->event, exporter->name, others);
        free(others);
    }
}

static bool export(const struct exporter *exporter, const struct profile_set *profiles,
                   const struct profile_filter *filter, const struct source_options *sources,
                   const char *path) {
    const struct profile *profile = profile_set_chosen(profiles);
    struct output output;
    if (!output_spares(path, profile->inputs.items, profile->inputs.count) ||
        !output_open(&output, path)) {
        return false;
    }
    warn(profiles);
    struct export_input input = {profiles, profile, filter, sources};
    bool is_written = output_close(&output, exporter->write(&input, output.stream));
    if (is_written && exporter->scope == EXPORT_ONE) {
        name_other_profiles(exporter, profile);
    }
    return is_written;
}

int command_convert(int argc, char **argv) {
    const char *format = NULL;
    const char *path = NULL;
    bool no_source = false;
    struct source_options sources = {0};
    char formats[FORMAT_HELP_SIZE];
    describe_formats(formats, sizeof(formats));
    const char *names[MOST_FORMATS + 1] = {0};
    list_formats(names);
    struct cli_reading reading;
    const struct cli_option options[] = {
        {"format", "FORMAT", "one of those below; default: by the suffix of -o", 'f',
         .value = &format, .choices = names},
        {"output", "FILE", "where to write; default: stdout", 'o', .value = &path},
        {"no-source", NULL, "put no source text into an HTML page", .flag = &no_source},
        cli_sources_directory_option(&sources),
        cli_sources_remap_option(&sources),
        {0},
    };
    const struct cli_usage usage = {
        .operands = "FILE...",
        .examples = "  xagent convert -o app.html app.xag\n"
                    "  xagent convert --event live --format folded app.xag\n",
        .description = "Writes a profile in another format. A FILE is a recording, folded text, a "
                       "pprof file, the text of perf script, a "
                       "folder of either, or - for stdin. Several are merged. Of a recording with "
                       "several events, html, pprof, otlp and callgrind hold them all, and the "
                       "other formats the first or that of --event.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .epilogue = formats,
        .least_operands = 1,
    };
    struct cli_operands files = cli_parse(argc, argv, &usage);
    const struct exporter *exporter = choose_format(format, path);
    struct profile_set profiles = {0};
    reading.options.keep_timeline = exporter->needs_timeline;
    bool done = cli_sources_check(&sources, &reading) && load(&profiles, exporter, &reading, files);
    if (done && exporter->names_locks) {
        name_locks(&profiles, &reading.options);
    }
    done = done &&
           export(exporter, &profiles, &reading.options.filter, no_source ? NULL : &sources, path);
    profile_set_free(&profiles);
    cli_sources_free(&sources);
    cli_reading_free(&reading);
    return done ? STATUS_DONE : STATUS_FAILED;
}
