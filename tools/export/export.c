#include "tools/export/export.h"

#include <string.h>

#include "tools/base/text.h"

extern const struct exporter folded_exporter;
extern const struct exporter pprof_exporter;
extern const struct exporter otlp_exporter;
extern const struct exporter firefox_exporter;
extern const struct exporter speedscope_exporter;
extern const struct exporter callgrind_exporter;
extern const struct exporter html_exporter;
extern const struct exporter svg_exporter;

const struct exporter *const exporters[] = {
    &folded_exporter,  &pprof_exporter,      &otlp_exporter,
    &firefox_exporter, &speedscope_exporter, &callgrind_exporter,
    &html_exporter,    &svg_exporter,        NULL,
};

/* How well a pattern fits: 0 not at all. Any suffix beats a prefix. */
static size_t fit(const char *name, const char *pattern) {
    if (text_ends_with(pattern, ".")) {
        return strncmp(name, pattern, strlen(pattern)) == 0;
    }
    return text_ends_with(name, pattern) ? 1 + strlen(pattern) : 0;
}

const struct exporter *exporter_for_path(const char *path) {
    const struct exporter *best = NULL;
    size_t best_fit = 0;
    for (const struct exporter *const *next = exporters; *next != NULL; next++) {
        for (size_t index = 0; index < EXPORT_MAX_SUFFIXES && (*next)->suffixes[index]; index++) {
            size_t this_fit = fit(text_base_name(path), (*next)->suffixes[index]);
            if (this_fit > best_fit) {
                best = *next;
                best_fit = this_fit;
            }
        }
    }
    return best;
}
