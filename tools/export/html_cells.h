/* The weights of a page, summed by slice of time, lane and stack, and made coarser until they fit
 * fixed limits. Cells own their tables until html_cells_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_CELLS_H
#define XAGENT_TOOLS_EXPORT_HTML_CELLS_H

#include "tools/export/flame.h"
#include "tools/export/flame_heading.h"

/* Weight in one lane (a thread, or a side of a comparison) and one node. */
struct html_entry {
    uint32_t lane;
    uint32_t node;
    uint64_t weight;
};

struct html_cell {
    uint32_t slice;
    struct html_entry entry;
};

struct html_weights {
    const struct html_entry *entries;
    size_t count;
    /* If this has a timeline, entries match its samples one to one. Else there is one slice. */
    const struct profile *profile;
};

struct html_cells {
    ARRAY(struct html_cell) list;
    uint64_t start_ns;
    uint64_t slice_ns;
    uint32_t slice_count;
};

/* If it has to merge rare callers, it replaces the flame's tree and adds a warning. */
void html_cells_build(struct html_cells *cells, struct flame *flame, struct flame_heading *heading,
                      struct html_weights weights);
void html_cells_free(struct html_cells *cells);

#endif
