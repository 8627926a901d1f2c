/* Adds stacks to a finished profile, for the steps that rewrite its stacks. Free the index, then
 * move the samples with prune_move_samples. For profile/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_STACK_INDEX_H
#define XAGENT_TOOLS_PROFILE_STACK_INDEX_H

#include "tools/base/map.h"
#include "tools/profile/profile.h"

struct stack_index {
    struct profile *profile;
    struct map stacks;
};

void stack_index_build(struct stack_index *index, struct profile *profile);
void stack_index_free(struct stack_index *index);

/* The stack that has `location` inside `parent`; it is added if it is new. */
uint32_t stack_index_push(struct stack_index *index, uint32_t parent, uint32_t location);

#endif
