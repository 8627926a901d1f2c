/* What `xagent diff` shows, and its two ways of writing it as text. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_DIFF_H
#define XAGENT_TOOLS_CLI_DIFF_H

#include "tools/analysis/diff.h"

struct diff_view {
    const struct diff *diff;
    size_t most_rows; /* 0 for the default */
    bool whole_names; /* never shortened to fit */
    bool has_limit;
    double limit; /* of --fail-above, as a fraction */
};

/* To stdout. */
void diff_write_text(const struct diff_view *view);
void diff_write_json(const struct diff_view *view);

#endif
