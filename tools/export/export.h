/* The formats that `xagent convert` writes. Each is one file that defines a struct exporter, and
 * one line in the table in export.c. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_EXPORT_H
#define XAGENT_TOOLS_EXPORT_EXPORT_H

#include <stdio.h>

#include "tools/analysis/source_file.h"
#include "tools/profile/profile_set.h"

enum { EXPORT_MAX_SUFFIXES = 4 };

/* How many of a recording's profiles a format holds. */
enum export_scope {
    EXPORT_ONE,
    EXPORT_ALL_UNLESS_CHOSEN, /* --event leaves the others out */
    EXPORT_ALL,               /* --event only says which is shown first */
};

struct export_input {
    const struct profile_set *profiles;
    const struct profile *profile;        /* the chosen one of them, or else the first */
    const struct profile_filter *filter;  /* that they were loaded with */
    const struct source_options *sources; /* NULL if no source file may be quoted */
};

struct exporter {
    const char *name;
    const char *summary; /* for --help; at most 40 columns */
    /* File names that choose this format; the longest match wins. One that ends in a dot is a
     * prefix, as "callgrind." is. */
    const char *suffixes[EXPORT_MAX_SUFFIXES];
    enum export_scope scope;
    bool names_locks;
    bool needs_timeline;
    bool is_binary; /* so never written to a terminal */
    /* Says why if it fails. The caller checks the stream for errors, and closes it. */
    bool (*write)(const struct export_input *input, FILE *out);
};

/* Ends with NULL. */
extern const struct exporter *const exporters[];

/* NULL if no format fits. */
const struct exporter *exporter_for_path(const char *path);

#endif
