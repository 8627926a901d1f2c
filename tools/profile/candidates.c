#include "tools/profile/candidates.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/map.h"
#include "tools/profile/prune.h"

/* A call site has only the short name of a local C++ function from gcc. */
static const struct profile_candidate *find_callee(const struct profile_location *location,
                                                   const char *callee) {
    const struct profile_candidate *namesake = NULL;
    size_t namesakes = 0;
    for (size_t index = 0; index < location->candidate_count; index++) {
        const struct profile_candidate *candidate = &location->candidates[index];
        if (candidate->full_name == callee) {
            return candidate;
        }
        if (candidate->name == callee) {
            namesake = candidate;
            namesakes++;
        }
    }
    return namesakes == 1 ? namesake : NULL;
}

static void drop_unused_locations(struct profile *profile) {
    bool *keep = memory_zeroed(profile->samples.count, sizeof(*keep));
    memset(keep, true, profile->samples.count * sizeof(*keep));
    prune_profile(profile, keep);
    free(keep);
}

/* Parents come first, so a caller that is folded itself has been decided. */
void candidates_decide(struct profile *profile) {
    struct map added = {0};
    for (size_t index = PROFILE_EMPTY_STACK + 1; index < profile->stacks.count; index++) {
        struct profile_stack *stack = &profile->stacks.items[index];
        const struct profile_location *location = &profile->locations.items[stack->location];
        if (location->candidate_count == 0 || stack->parent == PROFILE_EMPTY_STACK) {
            continue;
        }
        const struct profile_candidate *chosen =
            find_callee(location, profile_stack_location(profile, stack->parent)->callee);
        if (chosen == NULL) {
            continue;
        }
        stack->location = map_intern(&added, (uintptr_t)chosen, 0, profile->locations.count);
        if (stack->location == profile->locations.count) {
            *ARRAY_APPEND(profile->locations) = chosen->location;
        }
    }
    if (added.count > 0) {
        drop_unused_locations(profile);
    }
    map_free(&added);
}
