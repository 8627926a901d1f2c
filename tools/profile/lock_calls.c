#include "tools/profile/lock_calls.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/profile/own_code.h"
#include "tools/profile/prune.h"

/* Another library's other frames stay: it may be that library's own lock. */
static const char *const lock_functions[] = {"*mutex*",  "*_lock*",    "*:lock*",
                                             "*rwlock*", "lock*",      "*unlock*",
                                             "*::park*", "*::unpark*", NULL};

static bool is_lock_call(const struct own_code *own, const struct profile_location *location,
                         const struct profile_frame *frame) {
    enum code_origin origin = own_code_origin(own, location, frame);
    const char *name = own->profile->functions.items[frame->function].name;
    return origin == ORIGIN_RUNTIME ||
           (origin == ORIGIN_SYSTEM && text_matches_any(name, lock_functions, FNM_CASEFOLD));
}

/* For each location, how many of its innermost frames only take the lock. */
static uint32_t *count_lock_calls(const struct profile *profile) {
    struct own_code own;
    own_code_build(&own, profile);
    uint32_t *counts = memory_zeroed(profile->locations.count, sizeof(*counts));
    for (size_t index = 0; index < profile->locations.count; index++) {
        const struct profile_location *location = &profile->locations.items[index];
        while (counts[index] < location->frame_count &&
               is_lock_call(&own, location, &location->frames[counts[index]])) {
            counts[index]++;
        }
    }
    own_code_free(&own);
    return counts;
}

/* A stack that has nothing but such frames and marks stays whole. */
static uint32_t *find_callers(const struct profile *profile, const uint32_t *counts) {
    uint32_t *callers = memory_zeroed(profile->stacks.count, sizeof(*callers));
    for (uint32_t stack = PROFILE_EMPTY_STACK + 1; stack < profile->stacks.count; stack++) {
        const struct profile_stack *node = &profile->stacks.items[stack];
        const struct profile_location *location = profile_stack_location(profile, stack);
        if (counts[node->location] == location->frame_count) {
            callers[stack] = callers[node->parent];
        } else if (location->mark == PROFILE_MARK_NONE) {
            callers[stack] = stack;
        }
    }
    for (uint32_t stack = PROFILE_EMPTY_STACK + 1; stack < profile->stacks.count; stack++) {
        callers[stack] = callers[stack] != PROFILE_EMPTY_STACK ? callers[stack] : stack;
    }
    return callers;
}

static void drop_inlined(struct profile *profile, const uint32_t *callers, uint32_t *counts) {
    for (size_t index = 0; index < profile->samples.count; index++) {
        uint32_t leaf =
            profile->stacks.items[callers[profile->samples.items[index].stack]].location;
        struct profile_location *location = &profile->locations.items[leaf];
        if (counts[leaf] < location->frame_count) {
            location->frames += counts[leaf];
            location->frame_count -= counts[leaf];
            counts[leaf] = 0;
        }
    }
}

void lock_calls_drop(struct profile *profile) {
    uint32_t *counts = count_lock_calls(profile);
    uint32_t *callers = find_callers(profile, counts);
    drop_inlined(profile, callers, counts);
    prune_move_samples(profile, callers);
    free(callers);
    free(counts);
}
