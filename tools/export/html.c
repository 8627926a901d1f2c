/* One HTML file that shows a recording's profiles. The page itself is in tools/web. */
#include <stdlib.h>
#include <sys/param.h>

#include "tools/export/export.h"
#include "tools/export/html_data.h"
#include "tools/export/html_lanes.h"
#include "tools/export/html_live.h"
#include "tools/export/html_memory.h"
#include "tools/export/html_page.h"
#include "tools/export/html_source.h"

/* What is one profile's own. */
struct part {
    struct flame_heading heading;
    struct flame_tree tree; /* empty until the part is built */
    struct html_cells cells;
};

struct page {
    const struct export_input *input;
    struct flame flame; /* the functions and sites of all parts */
    struct html_lanes lanes;
    struct html_axis axis;
    const struct profile *allocations; /* which has the blocks of the heap; or NULL */
    bool by_process;
    struct part *parts;
};

static void write_data(struct json *json, const void *context) {
    const struct page *page = context;
    const struct export_input *input = page->input;
    double *site_shares = memory_zeroed(page->flame.sites.count, sizeof(*site_shares));
    json_unsigned(json, "firstShown", input->profiles->chosen);
    json_begin_array(json, "profiles");
    for (size_t index = 0; index < input->profiles->count; index++) {
        const struct part *part = &page->parts[index];
        html_data_write_profile(json, &part->heading, &part->tree, &part->cells);
        html_source_weigh(site_shares, &part->tree, &part->cells);
    }
    json_end_array(json);
    html_data_write_names(json, &page->flame);
    html_lanes_write(json, &page->lanes);
    if (page->allocations != NULL) {
        html_memory_write(json, &page->allocations->heap, page->axis);
    }
    html_source_write(json, input->profile, &page->flame, site_shares, input->sources);
    free(site_shares);
}

/* A range of the live heap may hold any block, not only those that were left at the end. */
static const struct profile *source_of(const struct page *page, const struct profile *profile) {
    bool needs_blocks = profile->event_type.view == EVENT_VIEW_LIVE && page->axis.slice_ns > 0;
    return needs_blocks ? page->allocations : profile;
}

static void build_part(struct page *page, struct part *part, const struct profile *shown,
                       struct html_limits limits) {
    const struct profile *profile = source_of(page, shown);
    flame_heading_describe(&part->heading, shown);
    struct flame_input input = {
        .profile = profile, .by_process = page->by_process, .by_lock = profile->event_type.is_lock};
    uint32_t *nodes = flame_add(&page->flame, input);
    struct html_entry *entries = memory_zeroed(profile->samples.count, sizeof(*entries));
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        uint32_t lane = html_lanes_find(&page->lanes, profile, sample);
        entries[index] = (struct html_entry){lane, nodes[index], sample->weight};
    }
    struct html_weights weights = {entries, profile->samples.count, profile, .axis = page->axis,
                                   .limits = limits};
    if (profile != shown) {
        weights.live_filter = page->input->filter;
        html_live_weigh(entries, weights);
    }
    html_cells_build(&part->cells, &page->flame, &part->heading, weights);
    part->tree = page->flame.tree;
    page->flame.tree = (struct flame_tree){0};
    free(entries);
    free(nodes);
}

static size_t smallest_unbuilt(const struct page *page) {
    const struct profile_set *profiles = page->input->profiles;
    size_t smallest = 0;
    size_t least_size = SIZE_MAX;
    for (size_t index = 0; index < profiles->count; index++) {
        const struct profile *profile = source_of(page, &profiles->items[index]);
        size_t size = profile->stacks.count + profile->timeline.count;
        if (page->parts[index].tree.nodes.count == 0 && size < least_size) {
            smallest = index;
            least_size = size;
        }
    }
    return smallest;
}

/* Each part may take an equal share of what is left of the page's limits. The small ones go first,
 * so that the large ones get what those do not need. */
static void build_parts(struct page *page) {
    const struct profile_set *profiles = page->input->profiles;
    struct html_limits left = HTML_PAGE_LIMITS;
    for (size_t unbuilt = profiles->count; unbuilt > 0; unbuilt--) {
        size_t index = smallest_unbuilt(page);
        struct part *part = &page->parts[index];
        struct html_limits share = {left.nodes / unbuilt, left.cells / unbuilt};
        build_part(page, part, &profiles->items[index], share);
        left.nodes -= MIN(part->tree.nodes.count, share.nodes);
        left.cells -= MIN(html_cells_size(&part->cells), share.cells);
    }
}

static bool write_html(const struct export_input *input, FILE *out) {
    const struct profile_set *profiles = input->profiles;
    struct page page = {
        .input = input,
        .flame.detail = FLAME_BY_LINE,
        .axis = html_axis_choose(profiles),
        .parts = memory_zeroed(profiles->count, sizeof(struct part)),
    };
    for (size_t index = 0; index < profiles->count; index++) {
        const struct profile *profile = &profiles->items[index];
        page.by_process |= flame_has_several_programs(profile);
        if (profile->event_type.is_heap && profile->event_type.view == EVENT_VIEW_SAMPLES) {
            page.allocations = profile;
        }
    }
    html_lanes_choose(&page.lanes, profiles);
    build_parts(&page);
    bool is_written = html_page_write(out, write_data, &page);
    for (struct part *part = page.parts; part < page.parts + profiles->count; part++) {
        html_cells_free(&part->cells);
        flame_tree_free(&part->tree);
        flame_heading_free(&part->heading);
    }
    free(page.parts);
    html_lanes_free(&page.lanes);
    flame_free(&page.flame);
    return is_written;
}

const struct exporter html_exporter = {
    .name = "html",
    .summary = "one page: flame graph, timeline, source",
    .suffixes = {".html", ".htm"},
    .scope = EXPORT_ALL,
    .needs_timeline = true,
    .names_locks = true,
    .write = write_html,
};
