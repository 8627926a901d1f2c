#include "tools/cli/diff_file.h"

#include "tools/base/message.h"
#include "tools/base/output.h"
#include "tools/base/text.h"
#include "tools/cli/options.h"
#include "tools/export/export.h"
#include "tools/export/flame_diff.h"

const char *const diff_format_names[DIFF_NO_FORMAT + 1] = {"html", "svg", "markdown"};

enum diff_format diff_file_choose(const char *format, const char *path) {
    if (format == NULL && path == NULL) {
        return DIFF_NO_FORMAT;
    }
    if (format == NULL && text_ends_with(path, ".md")) {
        return DIFF_MARKDOWN;
    }
    if (format == NULL) {
        const struct exporter *exporter = exporter_for_path(path);
        if (exporter == NULL) {
            cli_usage_error("'%s' does not end in .html, .svg or .md, so --format is needed", path);
        }
        format = exporter->name;
    }
    return cli_choice("--format", format, diff_format_names, DIFF_NO_FORMAT);
}

static bool spares_side(const char *path, const struct diff_side *side) {
    for (size_t index = 0; index < side->runs.count; index++) {
        const struct profile *profile = &side->runs.items[index].profile;
        if (!output_spares(path, profile->inputs.items, profile->inputs.count)) {
            return false;
        }
    }
    return true;
}

bool diff_file_write(const struct diff_view *view, enum diff_format format, const char *path) {
    const struct diff *diff = view->diff;
    struct output output;
    if (!spares_side(path, &diff->sides[DIFF_BEFORE]) ||
        !spares_side(path, &diff->sides[DIFF_AFTER]) || !output_open(&output, path)) {
        return false;
    }
    for (size_t index = 0; index < diff->notes.count; index++) {
        if (diff->notes.items[index].is_warning) {
            message_warning("%s", diff->notes.items[index].text);
        }
    }
    bool is_written = format == DIFF_MARKDOWN ? diff_write_markdown(view, output.stream)
                      : format == DIFF_SVG    ? svg_diff_write(diff, output.stream)
                                              : html_diff_write(diff, output.stream);
    return output_close(&output, is_written);
}
