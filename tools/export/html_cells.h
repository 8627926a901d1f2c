/* The weights of a page, summed by slice of time, lane and stack, and made coarser until they fit
 * fixed limits. Cells own their tables until html_cells_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_CELLS_H
#define XAGENT_TOOLS_EXPORT_HTML_CELLS_H

#include "tools/export/flame.h"
#include "tools/export/flame_heading.h"
#include "tools/profile/profile_set.h"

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

/* The time that a page's timelines span, so that a range means the same in each. */
struct html_axis {
    uint64_t start_ns;
    uint64_t last_ns;
    uint64_t slice_ns; /* the narrowest; 0 if no profile has a timeline */
};

struct html_limits {
    size_t nodes;
    size_t cells;
};

/* For all profiles of a page together. */
#define HTML_PAGE_LIMITS ((struct html_limits){.nodes = 5000000, .cells = 2000000})

struct html_weights {
    const struct html_entry *entries;
    size_t count;
    /* If this has a timeline, entries match its samples one to one. Else there is one slice. */
    const struct profile *profile;
    struct html_axis axis;
    struct html_limits limits;
};

struct html_cells {
    ARRAY(struct html_cell) list;
    uint64_t start_ns;
    uint64_t slice_ns;
    uint32_t slice_count;
};

struct html_axis html_axis_choose(const struct profile_set *profiles);

/* If it has to merge rare callers, it replaces the flame's tree and adds a warning. */
void html_cells_build(struct html_cells *cells, struct flame *flame, struct flame_heading *heading,
                      struct html_weights weights);
void html_cells_free(struct html_cells *cells);

#endif
