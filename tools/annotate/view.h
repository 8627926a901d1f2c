/* What the parts of `xagent annotate` share. A view owns its subjects and sources until the
 * command ends. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANNOTATE_VIEW_H
#define XAGENT_TOOLS_ANNOTATE_VIEW_H

#include <stdio.h>

#include "tools/analysis/source_file.h"
#include "tools/base/terminal.h"
#include "tools/reader/load.h"

struct annotate_amount {
    uint64_t self;
    uint64_t total;     /* a sample counts once, however deep it recurses */
    size_t last_sample; /* that was counted, plus 1 */
};

/* A line, or what one function costs when called from it. */
struct annotate_line {
    const char *file;
    uint32_t number;
    uint32_t callee; /* PROFILE_NONE for the line itself */
    uint32_t module;
    bool inlined; /* the callee is */
    struct annotate_amount amount;
};

struct annotate_spot {
    const struct profile_location *location;
    struct annotate_amount amount; /* self is all that landed on the address, inlined code too */
};

/* One function that the name matches. */
struct annotate_subject {
    double margin; /* of its total, in a sampled heap profile; else 0 */
    const struct profile_function *function;
    struct annotate_amount amount;
    ARRAY(struct annotate_line) lines; /* by file and number; a line, then its heaviest callees */
    ARRAY(struct annotate_spot) spots; /* by module and address */
};

struct annotate_source {
    const char *path;
    struct source_file file;
};

struct annotate_view {
    struct profile profile;
    const struct load_options *loading;
    struct source_options source_options;
    struct terminal terminal;
    bool with_asm;
    bool intel;
    bool show_all;
    bool relative;
    uint64_t whole;                          /* the weight that is 100% for the current subject */
    ARRAY(struct annotate_subject) subjects; /* heaviest first */
    ARRAY(struct annotate_source) sources;
};

/* Fills in the subjects. If no sampled function has that name, lists the nearest and fails. */
bool annotate_find_subjects(struct annotate_view *view, const char *name);
void annotate_tally(struct annotate_view *view);

/* Warns, once, if it is missing or newer than the module. Holds until the next call. */
const struct source_file *annotate_source(struct annotate_view *view, const char *path,
                                          uint32_t module);

/* A row is the two shares (blank for NULL), a label of `label_width`, and clean text that wraps. */
void annotate_write_titles(const struct annotate_view *view, const char *label, int label_width,
                           const char *text);
void annotate_write_row(const struct annotate_view *view, const struct annotate_amount *amount,
                        const char *label, int label_width, const char *style, const char *text);
/* A paragraph. The arguments may be raw. */
__attribute__((format(printf, 3, 4))) void annotate_say(const struct annotate_view *view,
                                                        const char *style, const char *format, ...);

void annotate_write_lines(struct annotate_view *view, const struct annotate_subject *subject);

struct symbolizer;
struct symbolizer *annotate_start_symbolizer(struct annotate_view *view);
void annotate_write_instructions(struct annotate_view *view, const struct annotate_subject *subject,
                                 struct symbolizer *symbolizer);

#endif
