/* Past the limits, detail goes in this order: slices of time grow, down to FEW_SLICES of them; then
 * the rarest callers merge into one frame, which keeps every self weight and every line exact; and
 * last the remaining slices grow too. */
#include "tools/export/html_cells.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tools/base/units.h"
#include "tools/export/html_live.h"

enum {
    MOST_SLICES = 2000,
    FEW_SLICES = 20,
    LEAST_SLICE_NS = 1000 * 1000,
    MERGE_STEP = 4,
};

static const char MERGED_NAME[] = "[rare callers]";

/* Off-CPU time that began before the slice being filled. */
struct wait {
    uint32_t row;
    uint64_t start_ns;
    uint64_t end_ns;
};

/* One try at fitting the limits. A row is a distinct pair of lane and node. */
struct attempt {
    struct html_cells *cells;
    struct html_weights weights;
    struct flame_tree merged; /* empty while nothing is merged */
    struct html_entry *rows;  /* no more than the entries */
    size_t row_count;
    uint32_t *row_of_entry;
    uint32_t *cell_of_row; /* the latest */
    ARRAY(struct wait) waits;
};

static bool has_timeline(struct html_weights weights) {
    return weights.axis.slice_ns > 0 && (weights.profile->timeline.count > 0 ||
                                         weights.count == 0 || weights.profile->event_type.is_heap);
}

static uint64_t moment_start(const struct profile *profile, const struct profile_moment *moment) {
    uint32_t stack = profile->samples.items[moment->sample].stack;
    bool is_span = profile_is_off_cpu(profile, stack) || profile->event_type.is_lock;
    if (!profile->unit->is_time || !is_span) {
        return moment->time_ns;
    }
    return moment->time_ns > moment->weight ? moment->time_ns - moment->weight : 0;
}

static void set_slice(struct html_cells *cells, struct html_axis axis, uint64_t slice_ns) {
    cells->start_ns = axis.start_ns;
    cells->slice_ns = slice_ns;
    cells->slice_count = (uint32_t)((axis.last_ns - axis.start_ns) / slice_ns + 1);
}

static void cover_curve(struct html_axis *axis, const struct profile_levels *curve) {
    if (curve->count > 0) {
        axis->start_ns = MIN(axis->start_ns, curve->items[0].time_ns);
        axis->last_ns = MAX(axis->last_ns, curve->items[curve->count - 1].time_ns);
    }
}

struct html_axis html_axis_choose(const struct profile_set *profiles) {
    struct html_axis axis = {.start_ns = UINT64_MAX};
    for (size_t index = 0; index < profiles->count; index++) {
        const struct profile *profile = &profiles->items[index];
        for (size_t next = 0; next < profile->timeline.count && !profile->is_folded; next++) {
            const struct profile_moment *moment = &profile->timeline.items[next];
            axis.start_ns = MIN(axis.start_ns, moment_start(profile, moment));
            axis.last_ns = MAX(axis.last_ns, moment->time_ns);
        }
        cover_curve(&axis, &profile->heap.live_curve);
        cover_curve(&axis, &profile->heap.resident_curve);
        if (profile->heap.live_curve.count > 0) {
            axis.start_ns = MIN(axis.start_ns, profile->first_ns);
            axis.last_ns = MAX(axis.last_ns, profile->last_ns);
        }
    }
    if (axis.start_ns > axis.last_ns) {
        return (struct html_axis){0};
    }
    axis.start_ns -= axis.start_ns % LEAST_SLICE_NS;
    uint64_t milliseconds = (axis.last_ns - axis.start_ns) / MOST_SLICES / LEAST_SLICE_NS + 1;
    axis.slice_ns = milliseconds * LEAST_SLICE_NS;
    return axis;
}

static void add_weight(struct attempt *attempt, uint32_t slice, uint32_t row, uint64_t weight) {
    struct html_cells *cells = attempt->cells;
    uint32_t known = attempt->cell_of_row[row];
    struct html_entry entry = attempt->rows[row];
    struct html_cell *cell = known < cells->list.count ? &cells->list.items[known] : NULL;
    if (cell == NULL || cell->slice != slice || cell->entry.node != entry.node ||
        cell->entry.lane != entry.lane) {
        attempt->cell_of_row[row] = (uint32_t)cells->list.count;
        cell = ARRAY_APPEND(cells->list);
        *cell = (struct html_cell){slice, entry};
    }
    cell->entry.weight += weight;
}

/* A moment does not tell its block's size or age, so it takes its share of its sample's. */
static void add_estimate(struct attempt *attempt, const struct profile_moment *moment) {
    const struct profile_sample *sample = &attempt->weights.profile->samples.items[moment->sample];
    const struct profile_estimate *whole = &sample->estimate;
    double share = sample->weight > 0 ? (double)moment->weight / (double)sample->weight
                                      : 1 / (double)sample->count;
    uint32_t cell = attempt->cell_of_row[attempt->row_of_entry[moment->sample]];
    if (cell == attempt->cells->heap.count) {
        ARRAY_APPEND(attempt->cells->heap);
    }
    profile_estimate_add(&attempt->cells->heap.items[cell].estimate,
                         &(struct profile_estimate){.variance = share * whole->variance,
                                                    .blocks = share * whole->blocks,
                                                    .young_blocks = share * whole->young_blocks,
                                                    .log_sizes = share * whole->log_sizes});
}

/* Gives a slice its part of each wait, and keeps those that began earlier still. */
static void spread_waits(struct attempt *attempt, uint32_t slice, uint64_t slice_start_ns) {
    size_t kept = 0;
    for (size_t index = 0; index < attempt->waits.count; index++) {
        struct wait wait = attempt->waits.items[index];
        bool began_earlier = wait.start_ns < slice_start_ns;
        add_weight(attempt, slice, wait.row,
                   wait.end_ns - (began_earlier ? slice_start_ns : wait.start_ns));
        if (began_earlier) {
            attempt->waits.items[kept++] = (struct wait){wait.row, wait.start_ns, slice_start_ns};
        }
    }
    attempt->waits.count = kept;
}

/* Goes back in time, as a wait is recorded at its end. */
static void fill_slices(struct attempt *attempt) {
    struct html_cells *cells = attempt->cells;
    const struct profile *profile = attempt->weights.profile;
    size_t left = profile->timeline.count;
    for (uint32_t slice = cells->slice_count; slice-- > 0;) {
        uint64_t slice_start_ns = cells->start_ns + slice * cells->slice_ns;
        for (; left > 0 && profile->timeline.items[left - 1].time_ns >= slice_start_ns; left--) {
            const struct profile_moment *moment = &profile->timeline.items[left - 1];
            struct wait wait = {attempt->row_of_entry[moment->sample],
                                moment_start(profile, moment), moment->time_ns};
            add_weight(attempt, slice, wait.row, moment->weight - (wait.end_ns - wait.start_ns));
            if (cells->is_heap) {
                add_estimate(attempt, moment);
            }
            if (wait.start_ns < wait.end_ns) {
                *ARRAY_APPEND(attempt->waits) = wait;
            }
        }
        spread_waits(attempt, slice, slice_start_ns);
        if (html_cells_size(cells) > attempt->weights.limits.cells && slice > 0) {
            return;
        }
    }
}

/* Returns whether the cells are within their limit. */
static bool fill(struct attempt *attempt) {
    attempt->cells->list.count = 0;
    attempt->waits.count = 0;
    attempt->cells->heap.count = 0;
    if (attempt->cells->is_live) {
        html_live_fill(attempt->cells, attempt->weights, attempt->rows, attempt->row_of_entry);
    } else if (has_timeline(attempt->weights)) {
        fill_slices(attempt);
    } else {
        for (size_t index = 0; index < attempt->weights.count; index++) {
            add_weight(attempt, 0, attempt->row_of_entry[index],
                       attempt->weights.entries[index].weight);
        }
    }
    return html_cells_size(attempt->cells) <= attempt->weights.limits.cells;
}

/* Widens the slices until the cells fit, or there are no more than `fewest`. */
static bool fill_widening(struct attempt *attempt, uint32_t fewest) {
    while (!fill(attempt)) {
        if (attempt->cells->slice_count <= fewest || attempt->cells->slice_ns > UINT64_MAX / 2) {
            return false;
        }
        set_slice(attempt->cells, attempt->weights.axis, attempt->cells->slice_ns * 2);
    }
    return true;
}

static void add_row(struct attempt *attempt, struct map *rows, size_t entry, uint32_t node) {
    uint32_t lane = attempt->weights.entries[entry].lane;
    attempt->row_of_entry[entry] = map_intern(rows, lane, node, attempt->row_count);
    if (attempt->row_of_entry[entry] == attempt->row_count) {
        attempt->rows[attempt->row_count++] = (struct html_entry){.lane = lane, .node = node};
    }
}

static void keep_all(struct attempt *attempt) {
    struct map rows = {0};
    for (size_t index = 0; index < attempt->weights.count; index++) {
        add_row(attempt, &rows, index, attempt->weights.entries[index].node);
    }
    map_free(&rows);
}

/* Keeps the nodes that weigh at least `least`, and every leaf. Returns the weight that moved. */
static uint64_t merge_rare(struct attempt *attempt, struct flame *flame, const uint64_t *totals,
                           uint64_t least) {
    const struct flame_node *nodes = flame->tree.nodes.items;
    uint32_t merged_site = flame_mark_site(flame, MERGED_NAME, FLAME_OTHER);
    uint32_t *anchors = memory_zeroed(flame->tree.nodes.count, sizeof(*anchors));
    struct flame_tree *merged = &attempt->merged;
    flame_tree_free(merged);
    flame_tree_start(merged);
    for (size_t node = FLAME_ROOT + 1; node < flame->tree.nodes.count; node++) {
        uint32_t parent = anchors[nodes[node].parent];
        anchors[node] = totals[node] < least ? parent
                                             : flame_tree_child(merged, parent, nodes[node].site,
                                                                nodes[node].inlined);
    }
    struct map rows = {0};
    uint64_t moved = 0;
    attempt->row_count = 0;
    for (size_t index = 0; index < attempt->weights.count; index++) {
        const struct html_entry *entry = &attempt->weights.entries[index];
        const struct flame_node *leaf = &nodes[entry->node];
        uint32_t parent = anchors[leaf->parent];
        if (leaf->parent != FLAME_ROOT && totals[leaf->parent] < least) {
            parent = flame_tree_child(merged, parent, merged_site, false);
            moved += entry->weight;
        }
        add_row(attempt, &rows, index, flame_tree_child(merged, parent, leaf->site, leaf->inlined));
    }
    map_free(&rows);
    free(anchors);
    return moved;
}

static void fill_merging(struct attempt *attempt, struct flame *flame,
                         struct flame_heading *heading) {
    uint64_t *totals = memory_zeroed(flame->tree.nodes.count, sizeof(*totals));
    for (size_t index = 0; index < attempt->weights.count; index++) {
        totals[attempt->weights.entries[index].node] += attempt->weights.entries[index].weight;
    }
    flame_sum(&flame->tree, totals);
    uint64_t whole = totals[FLAME_ROOT];
    uint64_t least = whole / attempt->weights.limits.nodes + 2;
    uint64_t moved = merge_rare(attempt, flame, totals, least);
    while (attempt->merged.nodes.count > attempt->weights.limits.nodes ||
           !fill_widening(attempt, FEW_SLICES)) {
        if (least > whole / MERGE_STEP) {
            fill_widening(attempt, 1);
            break;
        }
        least *= MERGE_STEP;
        moved = merge_rare(attempt, flame, totals, least);
    }
    flame_heading_note(heading, true,
                       "To bound this page's size, callers under %.2g%% are merged into %s, in "
                       "%.1f%% of the profile. Self figures are exact; totals may be too low. "
                       "Filters such as --focus and --time bring the detail back.",
                       units_percent(least, whole), MERGED_NAME, units_percent(moved, whole));
    flame_tree_free(&flame->tree);
    flame->tree = attempt->merged;
    free(totals);
}

void html_cells_build(struct html_cells *cells, struct flame *flame, struct flame_heading *heading,
                      struct html_weights weights) {
    *cells = (struct html_cells){.slice_count = 1};
    struct attempt attempt = {
        .cells = cells,
        .weights = weights,
        .rows = memory_zeroed(weights.count, sizeof(struct html_entry)),
        .row_of_entry = memory_zeroed(weights.count, sizeof(uint32_t)),
        .cell_of_row = memory_zeroed(weights.count, sizeof(uint32_t)),
    };
    if (has_timeline(weights)) {
        set_slice(cells, weights.axis, weights.axis.slice_ns);
        cells->is_heap = weights.profile->event_type.is_heap;
        cells->is_live = weights.live_filter != NULL;
        cells->weighs_blocks = cells->is_live && weights.profile->is_counted;
    }
    keep_all(&attempt);
    if (flame->tree.nodes.count > weights.limits.nodes || !fill_widening(&attempt, FEW_SLICES)) {
        fill_merging(&attempt, flame, heading);
    }
    free(attempt.rows);
    free(attempt.row_of_entry);
    free(attempt.cell_of_row);
    free(attempt.waits.items);
}

void html_cells_free(struct html_cells *cells) {
    free(cells->list.items);
    free(cells->heap.items);
}
