/* The formats that `xagent convert` writes. Each is one file that defines a struct exporter, and
 * one line in the table in export.c. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_EXPORT_H
#define XAGENT_TOOLS_EXPORT_EXPORT_H

#include <stdio.h>

#include "tools/analysis/source_file.h"
#include "tools/profile/profile.h"

enum { EXPORT_MAX_SUFFIXES = 4 };

struct exporter {
    const char *name;
    const char *summary; /* for --help; at most 40 columns */
    /* File names that choose this format; the longest match wins. One that ends in a dot is a
     * prefix, as "callgrind." is. */
    const char *suffixes[EXPORT_MAX_SUFFIXES];
    bool needs_timeline;
    bool is_binary; /* so never written to a terminal */
    /* Says why if it fails. The caller checks the stream for errors, and closes it. */
    bool (*write)(const struct profile *profile, FILE *out);
    /* In its place, for a format that quotes source files. With NULL it reads none. */
    bool (*write_with_source)(const struct profile *profile, const struct source_options *sources,
                              FILE *out);
};

/* Ends with NULL. */
extern const struct exporter *const exporters[];

/* NULL if no format fits. */
const struct exporter *exporter_for_path(const char *path);

#endif
