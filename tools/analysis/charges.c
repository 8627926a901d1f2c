#include "tools/analysis/charges.h"

#include "tools/profile/own_code.h"

static void move_to_own_code(struct charge *charges, const struct profile *profile) {
    struct own_code own;
    own_code_build(&own, profile);
    for (uint32_t stack = PROFILE_EMPTY_STACK + 1; stack < profile->stacks.count; stack++) {
        const struct own_site *site = &own.sites[stack];
        const struct profile_location *location = profile_stack_location(profile, site->stack);
        charges[stack] = (struct charge){site->stack, (uint32_t)(site->frame - location->frames)};
    }
    own_code_free(&own);
}

struct charge *charges_find(const struct profile *profile) {
    struct charge *charges = memory_zeroed(profile->stacks.count, sizeof(*charges));
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        charges[stack].stack = stack;
    }
    if (profile->charges_own_code) {
        move_to_own_code(charges, profile);
    }
    return charges;
}
