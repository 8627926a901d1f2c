#include "tools/export/columns.h"

#include <math.h>
#include <stdlib.h>

#include "tools/export/identifier.h"
#include "tools/export/tracks.h"

/* Go's names, by which tools and servers know a heap profile. It has none for the peak. */
static const char *const heap_prefixes[] = {
    [EVENT_VIEW_SAMPLES] = "alloc",
    [EVENT_VIEW_LIVE] = "inuse",
    [EVENT_VIEW_PEAK] = "peak",
};

/* An imported heap keeps the names of a heap, though the views treat it as plain samples. */
static struct event_type type_of(const struct profile *profile) {
    return event_type_find(profile->event);
}

bool columns_are_plain(const struct profile_set *profiles, const struct profile *profile) {
    for (const struct profile *other = profiles->items; other < profiles->items + profiles->count;
         other++) {
        if (other != profile && (type_of(other).recorded_as == NULL || type_of(other).is_heap ||
                                 type_of(other).is_lock)) {
            return false;
        }
    }
    return true;
}

static struct column_type heap_type(const struct profile *profile, bool is_count) {
    const char *prefix = heap_prefixes[type_of(profile).view];
    return (struct column_type){memory_format("%s_%s", prefix, is_count ? "objects" : "space"),
                                is_count ? "count" : "bytes"};
}

/* Go's names again. Alone in a file, either profile has them; the holders' differ beside others. */
static struct column_type lock_type(const struct profile_set *profiles,
                                    const struct profile *profile, bool is_count) {
    bool has_prefix = profiles->count > 1 && type_of(profile).view == EVENT_VIEW_HOLDERS;
    return (struct column_type){
        memory_format("%s%s", has_prefix ? "holder_" : "", is_count ? "contentions" : "delay"),
        is_count ? "count" : "nanoseconds"};
}

struct column_type columns_count_type(const struct profile_set *profiles,
                                      const struct profile *profile) {
    if (profile->is_folded ||
        ((type_of(profile).is_heap || type_of(profile).is_lock) && profile->is_counted)) {
        return (struct column_type){0}; /* the weight is the count */
    }
    if (type_of(profile).is_heap) {
        return heap_type(profile, true);
    }
    if (type_of(profile).is_lock) {
        return lock_type(profiles, profile, true);
    }
    char *event = identifier_from(profile->event);
    char *name = columns_are_plain(profiles, profile) ? memory_copy_string("samples")
                                                      : memory_format("%s_samples", event);
    free(event);
    return (struct column_type){name, "count"};
}

struct column_type columns_weight_type(const struct profile_set *profiles,
                                       const struct profile *profile) {
    if (type_of(profile).is_lock) {
        return lock_type(profiles, profile, profile->is_counted);
    }
    if (type_of(profile).is_heap) {
        return heap_type(profile, profile->is_counted);
    }
    return (struct column_type){identifier_from(profile->is_folded ? "samples" : profile->event),
                                profile->unit->pprof_unit};
}

struct column_type columns_period_type(const struct profile_set *profiles,
                                       const struct profile *profile, uint64_t *period) {
    if (profile->event_type.is_lock) {
        *period = 1;
        return (struct column_type){memory_copy_string("contentions"), "count"};
    }
    *period = tracks_period(profile);
    return profile->event_type.is_heap && !profile->is_counted
               ? (struct column_type){memory_copy_string("space"), "bytes"}
               : columns_weight_type(profiles, profile);
}

uint64_t columns_whole_count(double blocks, double *carried) {
    double sum = blocks + *carried;
    *carried = sum - round(sum);
    return (uint64_t)fmax(round(sum), 0);
}
