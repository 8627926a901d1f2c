/* The Gecko format of the Firefox Profiler, in version 24, which its own perf importer writes.
 * The format marks a process's main thread by the name GeckoMain.
 *
 * Its samples have no weights: each row stands for one interval. A heavier sample therefore
 * becomes several rows, and the remainder is carried to the next sample. If that would make too
 * many rows, the interval grows, with a warning. Folded text has no times, so its stacks are
 * laid end to end.
 *
 * Allocations do have sizes: they are markers, which the viewer turns into a call tree of bytes.
 * Past MOST_ALLOCATIONS, several blocks of one stack share a marker. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/statistics.h"
#include "tools/analysis/summary.h"
#include "tools/base/json.h"
#include "tools/base/message.h"
#include "tools/export/export.h"
#include "tools/export/firefox_heap.h"
#include "tools/export/firefox_tables.h"
#include "tools/export/tracks.h"

/* The only way to mark a main thread. The viewer shows the name of its process instead. */
#define MAIN_THREAD_NAME "GeckoMain"

enum { GECKO_VERSION = 24, NS_PER_MS = 1000000 };
enum { ALWAYS_ALLOWED_ROWS = 500000, ALLOWED_ROWS_PER_MOMENT = 4, MOST_ALLOCATIONS = 200000 };

struct unwritten {
    uint64_t weight;
    uint64_t seen; /* moments of the sample, written or not */
};

struct writer {
    struct json json;
    const struct profile *profile;
    uint64_t row_weight;
    uint64_t interval_ns;
    uint64_t carried;
    struct unwritten *unwritten; /* by sample */
};

static uint64_t common_divisor(const struct profile *profile) {
    uint64_t divisor = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        divisor = statistics_common_divisor(divisor, profile->samples.items[index].weight);
    }
    return divisor;
}

static void choose_scale(struct writer *writer) {
    const struct profile *profile = writer->profile;
    uint64_t most_rows = MAX(profile->timeline.count, profile->samples.count);
    most_rows = MAX(most_rows * ALLOWED_ROWS_PER_MOMENT, ALWAYS_ALLOWED_ROWS);
    uint64_t natural = tracks_period(profile);
    if (natural == 0) {
        natural = profile->total > most_rows ? common_divisor(profile) : 1;
    }
    writer->row_weight = MAX(natural, profile->total / most_rows + 1);
    if (profile->unit == &unit_bytes) {
        writer->row_weight =
            profile->total / MIN(profile->sample_count + 1, ALWAYS_ALLOWED_ROWS) + 1;
        message_note("for bytes, choose the data source \"Allocated Memory\" in the Firefox "
                     "Profiler's call tree");
    } else if (writer->row_weight > (profile->is_folded ? 1 : natural)) {
        message_warning("the Firefox Profiler's samples have no weights, so each one in this file "
                        "stands for %s. pprof and speedscope keep exact values",
                        summary_weight(profile, writer->row_weight).text);
    }
    uint64_t rows = profile->total / MAX(writer->row_weight, 1);
    uint64_t span_ns = profile->last_ns - profile->first_ns;
    writer->interval_ns = profile->unit->is_time ? writer->row_weight
                          : span_ns > 0          ? span_ns / MAX(rows, 1) + 1
                                                 : NS_PER_MS;
    writer->carried = writer->row_weight / 2;
}

static void write_meta(struct writer *writer, const char *product) {
    struct json *json = &writer->json;
    json_begin_object(json, "meta");
    json_unsigned(json, "version", GECKO_VERSION);
    json_double(json, "interval", (double)writer->interval_ns / NS_PER_MS);
    json_double(json, "startTime", (double)writer->profile->start_real_ns / NS_PER_MS);
    json_null(json, "shutdownTime");
    json_string(json, "product", product);
    json_unsigned(json, "processType", 0);
    json_unsigned(json, "stackwalk", 1);
    json_unsigned(json, "debug", 0);
    json_unsigned(json, "gcpoison", 0);
    json_unsigned(json, "asyncstack", 1);
    json_bool(json, "presymbolicated", true);
    json_begin_array(json, "markerSchema");
    json_end_array(json);
    firefox_write_categories(json);
    json_end_object(json);
}

/* A moment's rows lead up to its time, and are pressed together if the last one is too near. */
static void write_samples(struct writer *writer, const struct track *track,
                          struct firefox_tables *tables) {
    struct json *json = &writer->json;
    firefox_begin_table(json, "samples", (const char *[]){"stack", "time", "responsiveness", NULL});
    double last_ns = 0;
    for (size_t index = 0; index < track->moments.count; index++) {
        const struct profile_moment *moment = &track->moments.items[index];
        writer->carried += moment->weight;
        uint64_t rows = writer->carried / writer->row_weight;
        writer->carried %= writer->row_weight;
        if (rows == 0) {
            continue;
        }
        uint32_t stack =
            firefox_tables_stack(tables, writer->profile->samples.items[moment->sample].stack);
        double step_ns = (double)writer->interval_ns;
        double end_ns = writer->profile->timeline.count == 0 ? last_ns + step_ns * (double)rows
                                                             : (double)moment->time_ns;
        step_ns = MIN(step_ns, (end_ns - last_ns) / (double)rows);
        while (rows-- > 0) {
            json_begin_array(json, NULL);
            json_unsigned(json, NULL, stack);
            json_double(json, NULL, (double)(int64_t)(end_ns - step_ns * (double)rows) / NS_PER_MS);
            json_unsigned(json, NULL, 0);
            json_end_array(json);
        }
        last_ns = end_ns;
    }
    firefox_end_table(json);
}

static void write_allocation(struct writer *writer, struct profile_moment moment,
                             struct firefox_tables *tables) {
    struct json *json = &writer->json;
    uint32_t stack = writer->profile->samples.items[moment.sample].stack;
    json_begin_array(json, NULL);
    json_unsigned(json, NULL, 0); /* the name, which is not shown */
    json_double(json, NULL, (double)moment.time_ns / NS_PER_MS);
    json_null(json, NULL);
    json_unsigned(json, NULL, 0);
    json_unsigned(json, NULL, 0);
    json_begin_object(json, NULL);
    json_string(json, "type", "Native allocation");
    json_unsigned(json, "size", moment.weight);
    json_begin_object(json, "stack");
    firefox_begin_table(json, "samples", (const char *[]){"stack", NULL});
    json_begin_array(json, NULL);
    json_unsigned(json, NULL, firefox_tables_stack(tables, stack));
    json_end_array(json);
    firefox_end_table(json);
    json_end_object(json);
    json_end_object(json);
    json_end_array(json);
}

/* Where there are too many, one stands for several of its stack, and has the time of the last. */
static void write_markers(struct writer *writer, const struct track *track,
                          struct firefox_tables *tables) {
    static const char *const columns[] = {"name",     "startTime", "endTime", "phase",
                                          "category", "data",      NULL};
    const struct profile *profile = writer->profile;
    size_t group = profile->timeline.count / MOST_ALLOCATIONS + 1;
    firefox_begin_table(&writer->json, "markers", columns);
    for (size_t index = 0; index < track->moments.count && profile->unit == &unit_bytes; index++) {
        struct profile_moment moment = track->moments.items[index];
        struct unwritten *unwritten = &writer->unwritten[moment.sample];
        unwritten->weight += moment.weight;
        if (++unwritten->seen % group == 0 ||
            unwritten->seen == profile->samples.items[moment.sample].count) {
            moment.weight = unwritten->weight;
            unwritten->weight = 0;
            write_allocation(writer, moment, tables);
        }
    }
    firefox_end_table(&writer->json);
}

static void write_thread(struct writer *writer, const struct track *track, bool is_main) {
    struct json *json = &writer->json;
    const struct profile_thread *thread = track->thread;
    const struct profile_process *process =
        thread != NULL ? &writer->profile->processes.items[thread->process] : NULL;
    json_begin_object(json, NULL);
    json_string(json, "name", is_main ? MAIN_THREAD_NAME : track->name);
    const char *process_name = process != NULL ? process->name : track->name;
    /* Unless a program names its main thread, that has the start of the program's name. */
    char *shown = is_main && strncmp(process_name, track->name, strlen(track->name)) != 0
                      ? memory_format("%s (%s)", process_name, track->name)
                      : memory_copy_string(process_name);
    json_string(json, "processName", shown);
    free(shown);
    json_unsigned(json, "pid", process != NULL ? process->pid : 0);
    json_unsigned(json, "tid", thread != NULL ? thread->tid : 0);
    json_string(json, "processType", "default");
    json_unsigned(json, "registerTime", 0);
    json_null(json, "unregisterTime");
    struct firefox_tables tables = {.profile = writer->profile};
    write_markers(writer, track, &tables);
    write_samples(writer, track, &tables);
    firefox_tables_write(&tables, json);
    firefox_tables_free(&tables);
    json_end_object(json);
}

static uint64_t pid_of(const struct profile *profile, const struct profile_thread *thread) {
    return profile->processes.items[thread->process].pid;
}

static bool is_main_thread(const struct profile *profile, const struct profile_thread *thread) {
    return thread != NULL && thread->serial != 0 && thread->tid == pid_of(profile, thread);
}

/* An exec begins another main thread, but the viewer shows one for a pid and hides the others. So
 * the heaviest is marked. The caller frees this map from pids to tracks. */
static struct map choose_main_tracks(const struct profile *profile, const struct tracks *tracks) {
    struct map chosen = {0};
    for (size_t index = 0; index < tracks->list.count; index++) {
        const struct track *track = &tracks->list.items[index];
        if (is_main_thread(profile, track->thread) &&
            track->weight >
                tracks->list.items[map_intern(&chosen, track->thread->tid, 0, index)].weight) {
            map_set(&chosen, track->thread->tid, 0, index);
        }
    }
    return chosen;
}

/* The memory track hangs from a main thread, even if none has samples. */
static void write_idle_main_thread(struct writer *writer, const struct track *heaviest) {
    if (heaviest->thread != NULL) {
        struct profile_thread thread = {.process = heaviest->thread->process,
                                        .tid = pid_of(writer->profile, heaviest->thread)};
        write_thread(writer, &(struct track){.thread = &thread, .name = ""}, true);
    }
}

static void write_threads(struct writer *writer, const struct tracks *tracks, bool has_heap) {
    struct map mains = choose_main_tracks(writer->profile, tracks);
    json_begin_array(&writer->json, "threads");
    for (size_t index = 0; index < tracks->list.count; index++) {
        const struct track *track = &tracks->list.items[index];
        write_thread(writer, track,
                     track->thread != NULL && map_find(&mains, track->thread->tid, 0) == index);
    }
    if (has_heap && mains.count == 0) {
        write_idle_main_thread(writer, &tracks->list.items[tracks->heaviest]);
    }
    json_end_array(&writer->json);
    map_free(&mains);
}

static bool write_firefox(const struct export_input *input, FILE *out) {
    const struct profile *profile = input->profile;
    static const char *const empty_lists[] = {"libs", "processes", "pausedRanges"};
    struct writer writer = {.json = {.out = out},
                            .profile = profile,
                            .unwritten =
                                memory_zeroed(profile->samples.count, sizeof(struct unwritten))};
    struct tracks tracks;
    tracks_build(&tracks, profile, true);
    choose_scale(&writer);
    json_begin_object(&writer.json, NULL);
    write_meta(&writer, tracks_subject(&tracks, profile));
    for (size_t index = 0; index < COUNT_OF(empty_lists); index++) {
        json_begin_array(&writer.json, empty_lists[index]);
        json_end_array(&writer.json);
    }
    write_threads(&writer, &tracks, firefox_write_heap(&writer.json, input));
    json_end_object(&writer.json);
    free(writer.unwritten);
    tracks_free(&tracks);
    return true;
}

const struct exporter firefox_exporter = {
    .name = "firefox",
    .summary = "for the Firefox Profiler, with times",
    .suffixes = {".json"},
    .needs_timeline = true,
    .write = write_firefox,
};
