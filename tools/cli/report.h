/* What `xagent report` shows, and its two ways of showing it on stdout. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_REPORT_H
#define XAGENT_TOOLS_CLI_REPORT_H

#include "tools/analysis/call_tree.h"
#include "tools/analysis/summary.h"
#include "tools/analysis/table.h"

enum report_view { REPORT_TABLE, REPORT_TREE, REPORT_CALLERS, REPORT_TIMELINE };

struct report {
    enum report_view view;
    enum table_key key;
    const char *label; /* the KEY of --by label=KEY; else NULL */
    bool by_total;
    bool whole_names; /* never shortened to fit */
    bool shows_sites; /* of waits, in place of the table */
    bool shows_idle;
    bool hides_zero_rows; /* those whose share would read 0.00% */
    bool lacks_libraries; /* --fold-libraries, which leaves no call to name a wait by */
    size_t most_rows;
    uint32_t most_depth; /* of a node that is shown */
    double least_percent;
    uint64_t least_weight; /* of a row or a node that is shown */

    struct profile profile;
    struct summary summary;
    struct table table;
    struct call_tree tree; /* only for REPORT_TREE and REPORT_CALLERS */
};

/* Any share below this would read 0.00%. */
#define REPORT_LEAST_PERCENT 0.005

static inline bool report_has_tree(const struct report *report) {
    return report->view == REPORT_TREE || report->view == REPORT_CALLERS;
}

/* How many rows, from the first, are shown. */
size_t report_row_count(const struct report *report);
/* The next node that is shown; start and end at CALL_TREE_ROOT. */
uint32_t report_next_node(const struct report *report, uint32_t node);

/* Shortens the names of commands in the table. */
void report_write_text(struct report *report);
void report_write_json(const struct report *report);

#endif
