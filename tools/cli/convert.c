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

static bool export(const struct exporter *exporter, const struct profile *profile,
                   const struct source_options *sources, const char *path) {
    struct output output;
    if (!output_spares(path, profile->inputs.items, profile->inputs.count) ||
        !output_open(&output, path)) {
        return false;
    }
    struct summary summary;
    summary_build(&summary, profile, true);
    heading_warn(profile, &summary);
    summary_free(&summary);
    bool is_written = exporter->write_with_source != NULL
                          ? exporter->write_with_source(profile, sources, output.stream)
                          : exporter->write(profile, output.stream);
    return output_close(&output, is_written);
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
        .description = "Writes a profile in another format. A FILE is a recording, folded text, a "
                       "folder of either, or - for stdin. Several are merged.",
        .options = options,
        .shared_options = cli_reading_start(&reading),
        .epilogue = formats,
        .least_operands = 1,
    };
    struct cli_operands files = cli_parse(argc, argv, &usage);
    const struct exporter *exporter = choose_format(format, path);
    struct profile profile;
    reading.options.keep_timeline = exporter->needs_timeline;
    bool done = cli_sources_check(&sources, &reading) &&
                cli_reading_load(&reading, &profile, files.items, files.count);
    if (done) {
        done = export(exporter, &profile, no_source ? NULL : &sources, path);
        profile_free(&profile);
    }
    cli_sources_free(&sources);
    cli_reading_free(&reading);
    return done ? STATUS_DONE : STATUS_FAILED;
}
