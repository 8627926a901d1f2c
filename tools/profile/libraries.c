#include "tools/profile/libraries.h"

#include <stdlib.h>

#include "tools/profile/own_code.h"
#include "tools/profile/prune.h"
#include "tools/profile/stack_index.h"

/* Takes the libraries out of an inline chain. Returns false, and changes nothing, if that would
 * leave nothing. */
static bool keep_own_frames(struct profile *profile, const struct own_code *own,
                            struct profile_location *location) {
    struct profile_frame *frames = memory_zeroed(location->frame_count, sizeof(*frames));
    uint32_t count = 0;
    for (uint32_t index = 0; index < location->frame_count; index++) {
        if (own_code_origin(own, location, &location->frames[index]) == ORIGIN_OWN) {
            frames[count++] = location->frames[index];
        }
    }
    if (count > 0 && count < location->frame_count) {
        frames[count - 1].inlined = false;
        location->frames = arena_copy(&profile->arena, frames, count * sizeof(*frames));
        location->frame_count = count;
    }
    free(frames);
    return count > 0;
}

/* A parent comes before its children. The outermost mark holds the reason for a cut, so it stays.
 */
static uint32_t *fold_stacks(struct profile *profile, const bool *is_own) {
    size_t count = profile->stacks.count;
    uint32_t *folded = memory_zeroed(count, sizeof(*folded));
    bool *has_own = memory_zeroed(count, sizeof(*has_own));
    struct stack_index index;
    stack_index_build(&index, profile);
    for (uint32_t id = PROFILE_EMPTY_STACK + 1; id < count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        bool is_kept = is_own[stack.location] ||
                       profile_stack_location(profile, id)->mark != PROFILE_MARK_NONE;
        has_own[id] = has_own[stack.parent] || is_own[stack.location];
        folded[id] = !is_kept ? folded[stack.parent]
                     : stack.parent == PROFILE_EMPTY_STACK
                         ? id
                         : stack_index_push(&index, folded[stack.parent], stack.location);
    }
    for (uint32_t id = PROFILE_EMPTY_STACK + 1; id < count; id++) {
        folded[id] = has_own[id] ? folded[id] : id;
    }
    stack_index_free(&index);
    free(has_own);
    return folded;
}

void libraries_fold(struct profile *profile) {
    struct own_code own;
    own_code_build(&own, profile);
    bool *is_own = memory_zeroed(profile->locations.count, sizeof(*is_own));
    for (size_t index = 0; index < profile->locations.count; index++) {
        is_own[index] = keep_own_frames(profile, &own, &profile->locations.items[index]);
    }
    own_code_free(&own);
    uint32_t *folded = fold_stacks(profile, is_own);
    prune_move_samples(profile, folded);
    free(folded);
    free(is_own);
}
