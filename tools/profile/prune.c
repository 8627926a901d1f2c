#include "tools/profile/prune.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/map.h"

/* Closes up the items whose entry in `places` is not 0, and puts each one's new index there. */
static size_t compact(void *items, size_t count, size_t size, uint32_t *places) {
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        if (places[index] == 0) {
            places[index] = PROFILE_NONE;
            continue;
        }
        memmove((char *)items + kept * size, (char *)items + index * size, size);
        places[index] = (uint32_t)kept++;
    }
    return kept;
}

#define COMPACT(array, places) \
    ((array).count = compact((array).items, (array).count, sizeof(*(array).items), places))

#define RENUMBER_SAMPLES(array, places)                                        \
    do {                                                                       \
        size_t kept = 0;                                                       \
        for (size_t index = 0; index < (array).count; index++) {               \
            (array).items[kept] = (array).items[index];                        \
            (array).items[kept].sample = (places)[(array).items[kept].sample]; \
            kept += (array).items[kept].sample != PROFILE_NONE;                \
        }                                                                      \
        (array).count = kept;                                                  \
    } while (0)

static void renumber(uint32_t *sample, const uint32_t *places) {
    *sample = *sample != PROFILE_NONE ? places[*sample] : PROFILE_NONE;
}

void prune_renumber_samples(struct profile *profile, const uint32_t *places) {
    RENUMBER_SAMPLES(profile->timeline, places);
    RENUMBER_SAMPLES(profile->shares, places);
    RENUMBER_SAMPLES(profile->blocks, places);
    for (size_t index = 0; index < profile->stuck.count; index++) {
        renumber(&profile->stuck.items[index].sample, places);
    }
    for (size_t index = 0; index < profile->locks.count; index++) {
        renumber(&profile->locks.items[index].first_sample, places);
    }
}

static void prune_samples(struct profile *profile, const bool *keep) {
    uint32_t *places = memory_zeroed(profile->samples.count, sizeof(*places));
    for (size_t index = 0; index < profile->samples.count; index++) {
        places[index] = keep[index];
    }
    COMPACT(profile->samples, places);
    prune_renumber_samples(profile, places);
    free(places);
}

static void prune_stacks(struct profile *profile) {
    uint32_t *places = memory_zeroed(profile->stacks.count, sizeof(*places));
    places[PROFILE_EMPTY_STACK] = true;
    for (size_t index = 0; index < profile->samples.count; index++) {
        places[profile->samples.items[index].stack] = true;
    }
    for (size_t index = profile->stacks.count - 1; index > PROFILE_EMPTY_STACK; index--) {
        places[profile->stacks.items[index].parent] |= places[index];
    }
    COMPACT(profile->stacks, places);
    for (size_t index = 0; index < profile->stacks.count; index++) {
        profile->stacks.items[index].parent = places[profile->stacks.items[index].parent];
    }
    for (size_t index = 0; index < profile->samples.count; index++) {
        profile->samples.items[index].stack = places[profile->samples.items[index].stack];
    }
    free(places);
}

static void prune_locations(struct profile *profile) {
    uint32_t *places = memory_zeroed(profile->locations.count, sizeof(*places));
    for (size_t index = PROFILE_EMPTY_STACK + 1; index < profile->stacks.count; index++) {
        places[profile->stacks.items[index].location] = true;
    }
    COMPACT(profile->locations, places);
    for (size_t index = PROFILE_EMPTY_STACK + 1; index < profile->stacks.count; index++) {
        profile->stacks.items[index].location = places[profile->stacks.items[index].location];
    }
    free(places);
}

void prune_profile(struct profile *profile, const bool *keep) {
    prune_samples(profile, keep);
    prune_stacks(profile);
    prune_locations(profile);
    profile->total = 0;
    profile->sample_count = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        profile->total += profile->samples.items[index].weight;
        profile->sample_count += profile->samples.items[index].count;
    }
}

void prune_move_samples(struct profile *profile, const uint32_t *stacks) {
    uint32_t *places = memory_zeroed(profile->samples.count, sizeof(*places));
    bool *keep = memory_zeroed(profile->samples.count, sizeof(*keep));
    struct map first = {0};
    for (size_t index = 0; index < profile->samples.count; index++) {
        struct profile_sample *sample = &profile->samples.items[index];
        sample->stack = stacks[sample->stack];
        places[index] = map_intern(&first, (uint64_t)sample->lock << 32 | sample->stack,
                                   (uint64_t)sample->thread << 32 | sample->labels, index);
        keep[index] = places[index] == index;
        if (!keep[index]) {
            profile_sample_add(&profile->samples.items[places[index]], sample);
        }
    }
    prune_renumber_samples(profile, places);
    prune_profile(profile, keep);
    map_free(&first);
    free(keep);
    free(places);
}
