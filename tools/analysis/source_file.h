/* Finds a source file by the path that debug data gives, and reads it as its compiler did. The
 * path may name anything, so only regular text files of a bounded size are read. A file owns its
 * strings until source_file_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_SOURCE_FILE_H
#define XAGENT_TOOLS_ANALYSIS_SOURCE_FILE_H

#include "tools/base/string_list.h"
#include "tools/profile/profile.h"

/* All zero looks only at the path itself. Places are tried in the order of these fields. */
struct source_options {
    struct string_list remaps;      /* FROM=TO: a path under the folder FROM is under TO */
    struct string_list directories; /* each is tried with every tail of the path, longest first */
    const char *sysroot;
};

struct source_file {
    char *path;    /* raw; where it was found; NULL if it was not read */
    char *problem; /* why it was not read, as a clause: "it was not found" */
    uint64_t modified_ns;
    uint32_t line_count;
    char *content;
    ARRAY(uint32_t) line_starts;
};

/* Returns false and sets `problem` if it cannot be read. Call source_file_free either way. */
bool source_file_load(struct source_file *file, const char *path,
                      const struct source_options *options);

/* A line, counted from 1, as clean text with tabs expanded and no trailing space. A line that is
 * not UTF-8 is taken for Latin-1. NULL if there is no such line. The caller frees it. */
char *source_file_line(const struct source_file *file, uint32_t number);

/* Whether it changed after `module` was built, so that its lines may have moved. */
bool source_file_is_newer(const struct source_file *file, const struct profile *profile,
                          const struct profile_module *module,
                          const struct source_options *options);

/* Whether it is no path, but a name such as <string>. */
bool source_file_is_made_up(const char *path);

void source_file_free(struct source_file *file);

#endif
