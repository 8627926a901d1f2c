#include "tools/export/firefox_heap.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tools/base/message.h"
#include "tools/export/firefox_tables.h"
#include "tools/reader/load.h"

#define NS_PER_MS 1e6

static void write_change(struct json *json, uint64_t time_ns, uint64_t from, uint64_t to) {
    json_begin_array(json, NULL);
    json_double(json, NULL, (double)time_ns / NS_PER_MS);
    json_double(json, NULL, (double)to - (double)from);
    json_end_array(json);
}

/* Rows are changes, and the viewer ignores that of the first. So the first is none, and the second
 * brings in what was live before the time range. */
static void write_changes(struct json *json, const struct profile_heap *heap) {
    const struct profile_levels *curve = &heap->live_curve;
    uint64_t bytes = 0;
    firefox_begin_table(json, "samples", (const char *[]){"time", "count", NULL});
    write_change(json, MAX(curve->items[0].time_ns, heap->from_ns), 0, 0);
    for (size_t index = 0; index < curve->count; index++) {
        struct profile_level level = curve->items[index];
        write_change(json, MAX(level.time_ns, heap->from_ns), bytes, level.bytes);
        bytes = level.bytes;
    }
    firefox_end_table(json);
}

static bool has_several_processes(const struct profile *profile) {
    for (size_t index = 1; index < profile->samples.count; index++) {
        if (profile_sample_process(profile, &profile->samples.items[index])->pid !=
            profile_sample_process(profile, profile->samples.items)->pid) {
            return true;
        }
    }
    return false;
}

static bool write_counter(struct json *json, const struct profile *profile) {
    if (profile->heap.live_curve.count == 0) {
        return false;
    }
    if (has_several_processes(profile)) {
        message_note("the Memory track is the sum of all processes; --process picks one");
    }
    json_begin_array(json, "counters");
    json_begin_object(json, NULL);
    json_string(json, "name", "malloc");
    json_string(json, "category", "Memory");
    json_string(json, "description", "Live heap of all processes in this profile");
    json_begin_array(json, "sample_groups");
    json_begin_object(json, NULL);
    json_unsigned(json, "id", 0);
    write_changes(json, &profile->heap);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
    return true;
}

static bool has_heap(const struct profile *profile) {
    for (size_t index = 0; index < profile->events.count; index++) {
        if (strcmp(profile->events.items[index], "alloc") == 0) {
            return true;
        }
    }
    return false;
}

static bool can_read_again(const struct profile *profile) {
    for (size_t index = 0; index < profile->inputs.count; index++) {
        struct stat status;
        const char *path = profile->inputs.items[index];
        if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
            message_note("there is no Memory track, as a pipe cannot be read again for the heap");
            return false;
        }
    }
    return true;
}

bool firefox_write_heap(struct json *json, const struct export_input *input) {
    const struct profile *profile = input->profile;
    if (profile->heap.live_curve.count > 0) {
        return write_counter(json, profile);
    }
    if (profile->imported_from != NULL || !has_heap(profile) || !can_read_again(profile)) {
        return false;
    }
    const struct load_options options = {
        .filter = {.processes = input->filter->processes,
                   .range = input->filter->range,
                   .from_ns = input->filter->from_ns,
                   .until_ns = input->filter->until_ns},
        .event = "alloc",
        .skip_symbols = true,
        .keep_timeline = true,
    };
    struct profile heap;
    message_skip_repeats();
    if (!profile_load(&heap, profile->inputs.items, profile->inputs.count, &options)) {
        return false;
    }
    bool is_written = write_counter(json, &heap);
    profile_free(&heap);
    return is_written;
}
