/* What the cells of a page are, and what they are made from. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_CELL_TYPES_H
#define XAGENT_TOOLS_EXPORT_HTML_CELL_TYPES_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile.h"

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

/* What a cell of a heap profile has beside its weight. */
struct html_heap_cell {
    struct profile_estimate estimate;
    /* The rest is for the live heap, whose cells are by the slice of allocation. */
    bool is_earlier;   /* it was allocated before the first slice */
    uint32_t delay;    /* slices until it came to be, as the rest of a mapping does */
    uint32_t lifetime; /* slices until it was freed; 0 if it never was */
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

/* For all profiles of a page together. Each may take an equal part, and the larger ones get what
 * the smaller ones leave. */
#define HTML_PAGE_LIMITS ((struct html_limits){.nodes = 5000000, .cells = 2000000})

struct html_weights {
    const struct html_entry *entries;
    size_t count;
    /* If this has a timeline, entries match its samples one to one. Else there is one slice. */
    const struct profile *profile;
    /* Unless NULL, the weights are those of the profile's blocks that this keeps, as they live. */
    const struct profile_filter *live_filter;
    struct html_axis axis;
    struct html_limits limits;
};

struct html_cells {
    ARRAY(struct html_cell) list;
    ARRAY(struct html_heap_cell) heap; /* one for each cell; empty in other profiles */
    bool is_heap;
    bool is_live;
    bool weighs_blocks; /* a live cell weighs its estimate's blocks, which need not be whole */
    uint64_t start_ns;
    uint64_t slice_ns;
    uint32_t slice_count;
};

/* A heap's cell holds about twice the numbers of another, and counts so towards the limit. */
static inline size_t html_cells_size(const struct html_cells *cells) {
    return cells->list.count + cells->heap.count;
}

#endif
