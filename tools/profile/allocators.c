#include "tools/profile/allocators.h"

#include <stdlib.h>
#include <string.h>

#include "tools/profile/prune.h"

static bool ends_in_operator_new(const struct profile *profile, uint32_t stack) {
    const struct profile_location *location = profile_stack_location(profile, stack);
    uint32_t function = location->frames[location->frame_count - 1].function;
    const char *symbol = profile->functions.items[function].linkage_name;
    return strncmp(symbol, "_Znw", strlen("_Znw")) == 0 ||
           strncmp(symbol, "_Zna", strlen("_Zna")) == 0;
}

/* A parent comes before its children, so its own caller is known. */
static uint32_t *find_callers(const struct profile *profile) {
    uint32_t *callers = memory_zeroed(profile->stacks.count, sizeof(*callers));
    for (uint32_t stack = PROFILE_EMPTY_STACK + 1; stack < profile->stacks.count; stack++) {
        uint32_t parent = profile->stacks.items[stack].parent;
        bool is_dropped = parent != PROFILE_EMPTY_STACK && ends_in_operator_new(profile, stack);
        callers[stack] = is_dropped ? callers[parent] : stack;
    }
    return callers;
}

void allocators_drop(struct profile *profile) {
    uint32_t *callers = find_callers(profile);
    prune_move_samples(profile, callers);
    free(callers);
}
