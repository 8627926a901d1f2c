#include "tools/reader/call_sites.h"

#include <stdlib.h>
#include <string.h>

/* Marks the locations whose code is shared. False if there are none. */
static bool mark_folded(const struct profile *profile, const struct module_names *names,
                        bool *is_folded) {
    bool has_any = false;
    for (size_t position = 0; position < names->count; position++) {
        if (names->chains[position].candidate_count > 0) {
            is_folded[names->locations[position] - profile->locations.items] = true;
            has_any = true;
        }
    }
    return has_any;
}

/* A mark for each location. The profile that a set shares has no stacks, so any may be a caller. */
static bool *find_callers(const struct profile *profile, const bool *is_folded) {
    bool *is_caller = memory_zeroed(profile->locations.count, sizeof(*is_caller));
    memset(is_caller, profile->stacks.count == 1, profile->locations.count * sizeof(*is_caller));
    for (size_t index = PROFILE_EMPTY_STACK + 1; index < profile->stacks.count; index++) {
        const struct profile_stack *stack = &profile->stacks.items[index];
        if (is_folded[stack->location] && stack->parent != PROFILE_EMPTY_STACK) {
            is_caller[profile->stacks.items[stack->parent].location] = true;
        }
    }
    return is_caller;
}

static void add_callees(const struct profile *profile, struct module_names *names,
                        const bool *is_caller, struct intern_table *callees) {
    for (size_t position = 0; position < names->count; position++) {
        struct symbol_chain *chain = &names->chains[position];
        if (!is_caller[names->locations[position] - profile->locations.items]) {
            continue;
        }
        if (names->source != NULL && chain->callee == NULL) {
            chain->callee = symbol_module_callee(names->source, names->addresses[position]);
        }
        intern_string(callees, chain->callee);
        for (size_t index = 0; index < chain->candidate_count; index++) {
            intern_string(callees, chain->candidates[index].callee);
        }
    }
}

/* The callees are the first `callee_count` entries of the table. */
static void keep_called(struct symbol_chain *chain, struct intern_table *names, size_t callee_count,
                        struct arena *arena) {
    struct symbol_chain *kept = arena_allocate(arena, chain->candidate_count, sizeof(*kept));
    size_t count = 0;
    for (size_t index = 0; index < chain->candidate_count; index++) {
        const struct symbol_chain *candidate = &chain->candidates[index];
        const struct symbol_frame *real = &candidate->frames[candidate->count - 1];
        if (intern_id(names, real->full_name, strlen(real->full_name)) < callee_count ||
            intern_id(names, real->name, strlen(real->name)) < callee_count) {
            kept[count++] = *candidate;
        }
    }
    chain->candidates = kept;
    chain->candidate_count = count;
}

static void read_callers(const struct profile *profile, struct module_names *modules, size_t count,
                         const bool *is_folded, struct arena *arena) {
    bool *is_caller = find_callers(profile, is_folded);
    struct intern_table callees = {0};
    for (size_t index = 0; index < count; index++) {
        add_callees(profile, &modules[index], is_caller, &callees);
    }
    size_t callee_count = callees.entries.count;
    for (struct module_names *names = modules; names < modules + count; names++) {
        for (size_t position = 0; position < names->count; position++) {
            if (names->chains[position].candidate_count > 0) {
                keep_called(&names->chains[position], &callees, callee_count, arena);
            }
        }
    }
    intern_free(&callees);
    free(is_caller);
}

void call_sites_read(const struct profile *profile, struct module_names *modules, size_t count,
                     struct arena *arena) {
    bool *is_folded = memory_zeroed(profile->locations.count, sizeof(*is_folded));
    bool has_any = false;
    for (size_t index = 0; index < count; index++) {
        has_any |= mark_folded(profile, &modules[index], is_folded);
    }
    if (has_any) {
        read_callers(profile, modules, count, is_folded, arena);
    }
    free(is_folded);
}
