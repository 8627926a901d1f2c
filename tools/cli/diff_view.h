/* What `xagent diff` shows, and its ways of writing it in words. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_DIFF_VIEW_H
#define XAGENT_TOOLS_CLI_DIFF_VIEW_H

#include <stdio.h>

#include "tools/analysis/diff_gate.h"

enum { DIFF_MOST_NAMED_REGRESSIONS = 5 };

struct diff_view {
    const struct diff *diff;
    const struct diff_gate *gate; /* NULL without --fail-above */
    size_t most_rows;             /* 0 for the default */
    bool whole_names;             /* never shortened to fit */
};

/* The rows that a table shows. The caller frees `items`. */
struct diff_shown {
    const struct diff_row **items;
    size_t count;
    size_t left_out;
    size_t marked_left_out;
};

struct diff_shown diff_choose_rows(const struct diff_view *view);

/* To stdout. */
void diff_write_text(const struct diff_view *view);
void diff_write_json(const struct diff_view *view);

bool diff_write_markdown(const struct diff_view *view, FILE *out);

#endif
