/* One HTML file that shows a profile. The page itself is in tools/web. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/analysis/table.h"
#include "tools/base/units.h"
#include "tools/export/export.h"
#include "tools/export/html_data.h"
#include "tools/export/html_page.h"

/* The lightest threads share the last lane. */
enum { MOST_LANES = 200 };

struct page {
    const struct profile *profile;
    struct flame flame;
    struct flame_heading heading;
    struct html_cells cells;
    struct table threads; /* heaviest first */
};

static void write_lanes(struct json *json, const struct page *page) {
    const struct profile *profile = page->profile;
    size_t count = page->threads.rows.count;
    json_begin_array(json, "lanes");
    for (size_t lane = 0; lane < count && lane < MOST_LANES; lane++) {
        const struct profile_thread *thread =
            &profile->threads.items[page->threads.rows.items[lane].subject];
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (lane == MOST_LANES - 1 && count > MOST_LANES) {
            html_data_write_lane(json, "other threads",
                                 memory_copy_string(units_count(count - lane).text));
        } else if (thread->serial == 0) {
            html_data_write_lane(json, process->name, memory_copy_string("no thread"));
        } else {
            html_data_write_lane(json, thread->name, memory_format("%" PRIu64, thread->tid));
        }
    }
    json_end_array(json);
}

static void write_data(struct json *json, const void *context) {
    const struct page *page = context;
    html_data_write(json, &page->heading, &page->flame, &page->cells);
    write_lanes(json, page);
    html_source_write(json, page->profile, &page->flame, &page->cells);
}

static void build_cells(struct page *page) {
    const struct profile *profile = page->profile;
    uint32_t *lanes = memory_zeroed(profile->threads.count, sizeof(*lanes));
    for (uint32_t rank = 0; rank < page->threads.rows.count; rank++) {
        lanes[page->threads.rows.items[rank].subject] = rank < MOST_LANES ? rank : MOST_LANES - 1;
    }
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

static bool write_html(const struct profile *profile, FILE *out) {
    struct page page = {.profile = profile, .flame.detail = FLAME_BY_LINE};
    flame_heading_describe(&page.heading, profile);
    table_build(&page.threads, profile, TABLE_BY_THREAD);
    build_cells(&page);
    bool is_written = html_page_write(out, write_data, &page);
    table_free(&page.threads);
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
    .write = write_html,
};
