#include "tools/export/html_lanes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/units.h"
#include "tools/export/html_data.h"

/* Lighter threads share one more lane with the weight that no thread accounts for. */
enum { MOST_OWN_LANES = 199 };

static void add_threads(struct html_lanes *lanes, struct map *known,
                        const struct profile *profile) {
    uint64_t *weights = memory_zeroed(profile->threads.count, sizeof(*weights));
    bool *is_sampled = memory_zeroed(profile->threads.count, sizeof(*is_sampled));
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        weights[sample->thread] += sample->weight;
        is_sampled[sample->thread] = true;
    }
    for (size_t index = 0; index < profile->threads.count; index++) {
        if (!is_sampled[index]) {
            continue;
        }
        const struct profile_thread *thread = &profile->threads.items[index];
        uint64_t image = profile->processes.items[thread->process].image;
        uint32_t lane = map_intern(known, image, thread->serial, lanes->list.count);
        if (lane == lanes->list.count) {
            *ARRAY_APPEND(lanes->list) = (struct html_lane){thread, image, .order = lane};
        }
        lanes->list.items[lane].share += units_percent(weights[index], profile->total);
    }
    free(is_sampled);
    free(weights);
}

static int compare_lanes(const void *left_pointer, const void *right_pointer) {
    const struct html_lane *left = left_pointer;
    const struct html_lane *right = right_pointer;
    if (left->share != right->share) {
        return left->share > right->share ? -1 : 1;
    }
    return (left->order > right->order) - (left->order < right->order);
}

static void sort_lanes(struct html_lanes *lanes) {
    if (lanes->list.count > 0) {
        qsort(lanes->list.items, lanes->list.count, sizeof(struct html_lane), compare_lanes);
    }
}

static void join_lightest(struct html_lanes *lanes) {
    struct html_lane shared = {.order = lanes->list.count};
    size_t kept = 0;
    for (size_t index = 0; index < lanes->list.count; index++) {
        struct html_lane lane = lanes->list.items[index];
        bool is_thread = lane.thread->serial != 0;
        if (is_thread && kept < MOST_OWN_LANES) {
            lanes->list.items[kept++] = lane;
        } else {
            shared.share += lane.share;
            lanes->other_threads += is_thread;
        }
    }
    if (kept < lanes->list.count) {
        lanes->list.items[kept] = shared;
        lanes->list.count = kept + 1;
    }
}

void html_lanes_choose(struct html_lanes *lanes, const struct profile_set *profiles) {
    *lanes = (struct html_lanes){0};
    struct map known = {0};
    for (size_t index = 0; index < profiles->count; index++) {
        add_threads(lanes, &known, &profiles->items[index]);
    }
    map_free(&known);
    sort_lanes(lanes);
    join_lightest(lanes);
    sort_lanes(lanes);
    for (uint32_t index = 0; index < lanes->list.count; index++) {
        const struct html_lane *lane = &lanes->list.items[index];
        if (lane->thread != NULL) {
            map_set(&lanes->own_lanes, lane->image, lane->thread->serial, index);
        } else {
            lanes->shared_lane = index;
        }
    }
}

uint32_t html_lanes_find(const struct html_lanes *lanes, const struct profile *profile,
                         const struct profile_sample *sample) {
    uint32_t lane = map_find(&lanes->own_lanes, profile_sample_process(profile, sample)->image,
                             profile->threads.items[sample->thread].serial);
    return lane != MAP_ABSENT ? lane : lanes->shared_lane;
}

void html_lanes_write(struct json *json, const struct html_lanes *lanes) {
    json_begin_array(json, "lanes");
    for (size_t index = 0; index < lanes->list.count; index++) {
        const struct profile_thread *thread = lanes->list.items[index].thread;
        if (thread != NULL) {
            html_data_write_lane(json, thread->name, memory_format("%" PRIu64, thread->tid));
        } else if (lanes->other_threads > 0) {
            html_data_write_lane(json, "other threads",
                                 memory_copy_string(units_count(lanes->other_threads).text));
        } else {
            html_data_write_lane(json, "[no thread]", memory_copy_string(""));
        }
    }
    json_end_array(json);
}

void html_lanes_free(struct html_lanes *lanes) {
    free(lanes->list.items);
    map_free(&lanes->own_lanes);
}
