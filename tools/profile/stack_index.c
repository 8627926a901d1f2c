#include "tools/profile/stack_index.h"

static uint32_t intern(struct stack_index *index, const struct profile_stack *stack, size_t id) {
    return map_intern(&index->stacks, (uint64_t)stack->stop << 32 | stack->parent, stack->location,
                      id);
}

void stack_index_build(struct stack_index *index, struct profile *profile) {
    *index = (struct stack_index){.profile = profile};
    for (size_t id = PROFILE_EMPTY_STACK + 1; id < profile->stacks.count; id++) {
        intern(index, &profile->stacks.items[id], id);
    }
}

void stack_index_free(struct stack_index *index) {
    map_free(&index->stacks);
}

uint32_t stack_index_push(struct stack_index *index, uint32_t parent, uint32_t location) {
    struct profile *profile = index->profile;
    const struct profile_stack *outer = &profile->stacks.items[parent];
    struct profile_stack stack = {parent, location, (uint16_t)(outer->depth + 1), outer->stop};
    uint32_t id = intern(index, &stack, profile->stacks.count);
    if (id == profile->stacks.count) {
        *ARRAY_APPEND(profile->stacks) = stack;
    }
    return id;
}
