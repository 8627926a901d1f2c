/* One HTML file that shows a profile. The page itself is in tools/web. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/analysis/table.h"
#include "tools/base/units.h"
#include "tools/export/export.h"
#include "tools/export/html_data.h"
#include "tools/export/html_page.h"

/* Lighter threads share one more lane with the time that no thread accounts for. */
enum { MOST_OWN_LANES = 199 };

#define SHARED_LANE PROFILE_NONE

struct page {
    const struct profile *profile;
    const struct source_options *sources;
    struct flame flame;
    struct flame_heading heading;
    struct html_cells cells;
    ARRAY(uint32_t) lanes; /* threads or SHARED_LANE, heaviest first */
    size_t other_threads;
};

static void write_lanes(struct json *json, const struct page *page) {
    json_begin_array(json, "lanes");
    for (size_t lane = 0; lane < page->lanes.count; lane++) {
        if (page->lanes.items[lane] != SHARED_LANE) {
            const struct profile_thread *thread =
                &page->profile->threads.items[page->lanes.items[lane]];
            html_data_write_lane(json, thread->name, memory_format("%" PRIu64, thread->tid));
        } else if (page->other_threads > 0) {
            html_data_write_lane(json, "other threads",
                                 memory_copy_string(units_count(page->other_threads).text));
        } else {
            html_data_write_lane(json, "[no thread]", memory_copy_string(""));
        }
    }
    json_end_array(json);
}

static void write_data(struct json *json, const void *context) {
    const struct page *page = context;
    html_data_write(json, &page->heading, &page->flame, &page->cells);
    write_lanes(json, page);
    html_source_write(json, page->profile, &page->flame, &page->cells, page->sources);
}

static uint32_t *lanes_of_threads(const struct page *page, uint32_t shared) {
    uint32_t *lanes = memory_zeroed(page->profile->threads.count, sizeof(*lanes));
    for (size_t index = 0; index < page->profile->threads.count; index++) {
        lanes[index] = shared;
    }
    for (uint32_t lane = 0; lane < page->lanes.count; lane++) {
        if (lane != shared) {
            lanes[page->lanes.items[lane]] = lane;
        }
    }
    return lanes;
}

/* Returns the lane of each thread; the caller frees that. */
static uint32_t *choose_lanes(struct page *page) {
    const struct profile *profile = page->profile;
    struct table table;
    table_build(&table, profile, TABLE_BY_THREAD);
    uint64_t own_weights[MOST_OWN_LANES] = {0};
    uint64_t shared_weight = 0;
    for (size_t rank = 0; rank < table.rows.count; rank++) {
        const struct table_row *row = &table.rows.items[rank];
        bool is_thread = profile->threads.items[row->subject].serial != 0;
        if (is_thread && page->lanes.count < MOST_OWN_LANES) {
            own_weights[page->lanes.count] = row->total.weight;
            *ARRAY_APPEND(page->lanes) = row->subject;
        } else {
            shared_weight += row->total.weight;
            page->other_threads += is_thread;
        }
    }
    size_t shared = page->lanes.count;
    if (table.rows.count > page->lanes.count) {
        *ARRAY_APPEND(page->lanes) = SHARED_LANE;
        for (; shared > 0 && own_weights[shared - 1] < shared_weight; shared--) {
            page->lanes.items[shared] = page->lanes.items[shared - 1];
        }
        page->lanes.items[shared] = SHARED_LANE;
    }
    table_free(&table);
    return lanes_of_threads(page, (uint32_t)shared);
}

static void build_cells(struct page *page) {
    const struct profile *profile = page->profile;
    uint32_t *lanes = choose_lanes(page);
    struct flame_input input = {.profile = profile,
                                .by_process = flame_has_several_programs(profile)};
    uint32_t *nodes = flame_add(&page->flame, input);
    struct html_entry *entries = memory_zeroed(profile->samples.count, sizeof(*entries));
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        entries[index] = (struct html_entry){lanes[sample->thread], nodes[index], sample->weight};
    }
    html_cells_build(&page->cells, &page->flame, &page->heading,
                     (struct html_weights){entries, profile->samples.count, profile});
    free(entries);
    free(nodes);
    free(lanes);
}

static bool write_html(const struct profile *profile, const struct source_options *sources,
                       FILE *out) {
    struct page page = {.profile = profile, .sources = sources, .flame.detail = FLAME_BY_LINE};
    flame_heading_describe(&page.heading, profile);
    build_cells(&page);
    bool is_written = html_page_write(out, write_data, &page);
    free(page.lanes.items);
    html_cells_free(&page.cells);
    flame_heading_free(&page.heading);
    flame_free(&page.flame);
    return is_written;
}

const struct exporter html_exporter = {
    .name = "html",
    .summary = "one page: flame graph, timeline, source",
    .suffixes = {".html", ".htm"},
    .needs_timeline = true,
    .write_with_source = write_html,
};
