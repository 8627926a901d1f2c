/* speedscope's own format: one sampled profile for each thread, in the order of time. */
#include <stdlib.h>

#include "tools/base/json.h"
#include "tools/base/message.h"
#include "tools/export/export.h"
#include "tools/export/tracks.h"

/* Every sample spells out its whole stack, and a browser has to hold them all. */
enum { MOST_ORDERED_FRAMES = 20 * 1000 * 1000 };

static uint32_t stack_of(const struct profile *profile, const struct profile_moment *moment) {
    return profile->samples.items[moment->sample].stack;
}

/* Joins neighbours that have one stack. Returns the locations that remain to be written. */
static uint64_t join_runs(const struct profile *profile, struct track *track) {
    struct profile_moment *moments = track->moments.items;
    uint64_t locations = 0;
    size_t kept = 0;
    for (size_t index = 0; index < track->moments.count; index++) {
        uint32_t stack = stack_of(profile, &moments[index]);
        if (kept > 0 && stack_of(profile, &moments[kept - 1]) == stack) {
            moments[kept - 1].weight += moments[index].weight;
        } else {
            moments[kept++] = moments[index];
            locations += profile->stacks.items[stack].depth;
        }
    }
    track->moments.count = kept;
    return locations;
}

static void build_tracks(struct tracks *tracks, const struct profile *profile) {
    tracks_build(tracks, profile, true);
    uint64_t locations = 0;
    for (size_t index = 0; index < tracks->list.count; index++) {
        locations += join_runs(profile, &tracks->list.items[index]);
    }
    if (locations > MOST_ORDERED_FRAMES && profile->timeline.count > 0) {
        message_warning("the recording is too long for speedscope's Time Order view, so equal "
                        "stacks are summed. The other views are exact. To keep the order, choose a "
                        "part with --time or --thread");
        tracks_free(tracks);
        tracks_build(tracks, profile, false);
    }
}

static void write_frames(struct json *json, const struct profile *profile) {
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    for (size_t index = 0; index < profile->functions.count; index++) {
        const struct profile_function *function = &profile->functions.items[index];
        json_begin_object(json, NULL);
        json_string(json, "name", function->name);
        if (function->file != NULL) {
            json_string(json, "file", function->file);
            json_unsigned(json, "line", function->line);
        }
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_samples(struct json *json, const struct profile *profile,
                          const struct track *track) {
    ARRAY(uint32_t) functions = {0};
    json_begin_array(json, "samples");
    for (size_t index = 0; index < track->moments.count; index++) {
        for (uint32_t stack = stack_of(profile, &track->moments.items[index]);
             stack != PROFILE_EMPTY_STACK; stack = profile->stacks.items[stack].parent) {
            const struct profile_location *location = profile_stack_location(profile, stack);
            for (size_t depth = 0; depth < location->frame_count; depth++) {
                *ARRAY_APPEND(functions) = location->frames[depth].function;
            }
        }
        json_begin_array(json, NULL);
        while (functions.count > 0) {
            json_unsigned(json, NULL, functions.items[--functions.count]);
        }
        json_end_array(json);
    }
    json_end_array(json);
    free(functions.items);
}

static void write_track(struct json *json, const struct profile *profile,
                        const struct track *track) {
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    json_string(json, "name", track->title);
    json_string(json, "unit", profile->unit->speedscope_unit);
    json_unsigned(json, "startValue", 0);
    json_unsigned(json, "endValue", track->weight);
    write_samples(json, profile, track);
    json_begin_array(json, "weights");
    for (size_t index = 0; index < track->moments.count; index++) {
        json_unsigned(json, NULL, track->moments.items[index].weight);
    }
    json_end_array(json);
    json_end_object(json);
}

static bool write_speedscope(const struct export_input *input, FILE *out) {
    const struct profile *profile = input->profile;
    struct tracks tracks;
    build_tracks(&tracks, profile);
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(&json, "exporter", "xagent@" XAGENT_VERSION);
    json_string(&json, "name", tracks_subject(&tracks, profile));
    json_unsigned(&json, "activeProfileIndex", tracks.heaviest);
    write_frames(&json, profile);
    json_begin_array(&json, "profiles");
    for (size_t index = 0; index < tracks.list.count; index++) {
        write_track(&json, profile, &tracks.list.items[index]);
    }
    json_end_array(&json);
    json_end_object(&json);
    tracks_free(&tracks);
    return true;
}

const struct exporter speedscope_exporter = {
    .name = "speedscope",
    .summary = "for speedscope, thread by thread",
    .suffixes = {".speedscope.json", ".speedscope"},
    .needs_timeline = true,
    .write = write_speedscope,
};
