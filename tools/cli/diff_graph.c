#include "tools/cli/diff_graph.h"

#include "tools/base/message.h"
#include "tools/base/output.h"
#include "tools/cli/options.h"
#include "tools/export/export.h"
#include "tools/export/flame_diff.h"

diff_graph_writer *diff_graph_choose(const char *format, const char *path, bool wants_json) {
    static const char *const names[] = {"html", "svg"};
    static diff_graph_writer *const writers[] = {html_diff_write, svg_diff_write};
    if (format == NULL && path == NULL) {
        return NULL;
    }
    if (wants_json) {
        cli_usage_error("--json goes to stdout; --format and -o are for flame graphs");
    }
    if (format == NULL) {
        const struct exporter *exporter = exporter_for_path(path);
        if (exporter == NULL) {
            cli_usage_error("'%s' ends in neither .html nor .svg, so --format is needed", path);
        }
        format = exporter->name;
    }
    return writers[cli_choice("--format", format, names, COUNT_OF(names))];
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

bool diff_graph_write(const struct diff *diff, diff_graph_writer *writer, const char *path) {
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
    return output_close(&output, writer(diff, output.stream));
}
