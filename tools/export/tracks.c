#include "tools/export/tracks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/text.h"

#define ALL_STACKS "all stacks"

static struct track start_track(const struct profile *profile, uint32_t index) {
    if (index == PROFILE_NONE) {
        return (struct track){.name = ALL_STACKS, .title = memory_copy_string(ALL_STACKS)};
    }
    const struct profile_thread *thread = &profile->threads.items[index];
    const struct profile_process *process = &profile->processes.items[thread->process];
    const char *name = thread->serial != 0 ? thread->name : "[no thread]";
    return (struct track){
        .thread = thread,
        .name = name,
        .title = memory_format("%s (tid %" PRIu64 ") in %s (pid %" PRIu64 ")", name, thread->tid,
                               process->name, process->pid),
    };
}

void tracks_build(struct tracks *tracks, const struct profile *profile, bool by_time) {
    *tracks = (struct tracks){0};
    struct map positions = {0};
    by_time &= profile->timeline.count > 0;
    size_t count = by_time ? profile->timeline.count : profile->samples.count;
    for (uint32_t index = 0; index < count; index++) {
        struct profile_moment moment =
            by_time ? profile->timeline.items[index]
                    : (struct profile_moment){0, profile->samples.items[index].weight, index};
        uint32_t thread =
            profile->is_folded ? PROFILE_NONE : profile->samples.items[moment.sample].thread;
        uint32_t position = map_intern(&positions, thread, 0, tracks->list.count);
        if (position == tracks->list.count) {
            *ARRAY_APPEND(tracks->list) = start_track(profile, thread);
        }
        struct track *track = &tracks->list.items[position];
        *ARRAY_APPEND(track->moments) = moment;
        track->weight += moment.weight;
        if (track->weight > tracks->list.items[tracks->heaviest].weight) {
            tracks->heaviest = position;
        }
    }
    if (tracks->list.count == 0) {
        *ARRAY_APPEND(tracks->list) = start_track(profile, PROFILE_NONE);
    }
    map_free(&positions);
}

void tracks_free(struct tracks *tracks) {
    for (size_t index = 0; index < tracks->list.count; index++) {
        free(tracks->list.items[index].title);
        free(tracks->list.items[index].moments.items);
    }
    free(tracks->list.items);
}

uint64_t tracks_period(const struct profile *profile) {
    const struct profile_thread *busiest = NULL;
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        if (busiest == NULL || thread->samples > busiest->samples) {
            busiest = thread;
        }
    }
    return busiest != NULL ? busiest->period : 0;
}

const char *tracks_subject(const struct tracks *tracks, const struct profile *profile) {
    const struct profile_thread *thread = tracks->list.items[tracks->heaviest].thread;
    return thread != NULL ? profile->processes.items[thread->process].name
                          : text_base_name(profile->inputs.items[0]);
}
