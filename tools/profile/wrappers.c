#include "tools/profile/wrappers.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/profile/prune.h"
#include "tools/profile/stack_index.h"

static const char *const libc_files[] = {"libc.*", "libc-[0-9]*", "ld-musl-*", NULL};
static const char *const libc_parts[] = {"libpthread[.-]*", "librt[.-]*", "libdl[.-]*", NULL};

static bool is_libc(const struct profile_module *module) {
    return text_matches_any(module->name, libc_files, 0) ||
           text_matches_any(module->name, libc_parts, 0);
}

/* This command is linked with libc too, so the loader knows its names. */
static bool is_libc_name(const char *name) {
    return dlsym(RTLD_DEFAULT, name) != NULL;
}

/* Without one in libc, another library may have taken its place, as allocators do. */
static uint32_t find_namesake(const struct profile *profile, const char *name) {
    uint32_t found = PROFILE_NONE;
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        const struct profile_module *module = &profile->modules.items[function->module];
        if (function->name == name && module->kind == PROFILE_MODULE_FILE &&
            (is_libc(module) || (found == PROFILE_NONE && function->start != 0 &&
                                 (module->flags & FORMAT_MODULE_IS_PROGRAM) == 0))) {
            found = id;
        }
    }
    return found;
}

static uint32_t add_to_libc(struct profile *profile, const char *name) {
    for (uint32_t module = 0; module < profile->modules.count; module++) {
        if (text_matches_any(profile->modules.items[module].name, libc_files, 0)) {
            *ARRAY_APPEND(profile->functions) = (struct profile_function){.name = name,
                                                                          .full_name = name,
                                                                          .linkage_name = name,
                                                                          .module = module,
                                                                          .named = true};
            return (uint32_t)profile->functions.count - 1;
        }
    }
    return PROFILE_NONE;
}

uint32_t wrappers_find_function(struct profile *profile, const char *name,
                                const char *linkage_name) {
    bool is_operator = strncmp(linkage_name, "_Z", strlen("_Z")) == 0;
    if (!is_operator && !is_libc_name(name)) {
        return PROFILE_NONE;
    }
    uint32_t function = find_namesake(profile, name);
    return function != PROFILE_NONE || is_operator ? function : add_to_libc(profile, name);
}

/* What a recorded stack becomes. */
struct path {
    uint32_t shown;
    uint32_t caller;  /* for one that ends in the agent: without that frame; else PROFILE_NONE */
    bool is_in_agent; /* it ends in the agent, or in a call that the agent made for itself */
};

static const struct profile_function *function_of(const struct profile *profile,
                                                  const struct profile_location *location) {
    return &profile->functions.items[location->frames[location->frame_count - 1].function];
}

/* The agent may call epoll_pwait for epoll_wait, or try a lock before it takes it. */
static bool is_agents_choice(const struct profile *profile, const struct path *outer,
                             const struct profile_location *callee) {
    const struct profile_module *module = &profile->modules.items[callee->module];
    if (module->flags & FORMAT_MODULE_IS_VDSO) {
        return outer->is_in_agent;
    }
    if (outer->caller == PROFILE_NONE || outer->caller == outer->shown || !is_libc(module)) {
        return false;
    }
    const char *name = function_of(profile, callee)->name;
    return name != function_of(profile, profile_stack_location(profile, outer->shown))->name &&
           name[0] != '_' && is_libc_name(name);
}

static struct path follow(struct stack_index *index, const struct path *outer, uint32_t id) {
    const struct profile *profile = index->profile;
    const struct profile_location *location = &profile->locations.items[id];
    if (wrappers_own_module(profile, location->module)) {
        bool is_wrapper = function_of(profile, location)->named;
        return (struct path){is_wrapper ? stack_index_push(index, outer->shown, id) : outer->shown,
                             outer->shown, true};
    }
    if (is_agents_choice(profile, outer, location)) {
        return (struct path){outer->shown, PROFILE_NONE, true};
    }
    bool takes_over = outer->caller != PROFILE_NONE && location->mark == PROFILE_MARK_NONE;
    return (struct path){stack_index_push(index, takes_over ? outer->caller : outer->shown, id),
                         PROFILE_NONE, false};
}

/* A parent comes before its children. A stack that has nothing else keeps the agent's frame. */
static uint32_t *rewrite_stacks(struct profile *profile) {
    size_t count = profile->stacks.count;
    struct path *paths = memory_zeroed(count, sizeof(*paths));
    uint32_t *targets = memory_zeroed(count, sizeof(*targets));
    struct stack_index index;
    stack_index_build(&index, profile);
    paths[PROFILE_EMPTY_STACK].caller = PROFILE_NONE;
    for (uint32_t id = PROFILE_EMPTY_STACK + 1; id < count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        bool is_root = stack.parent == PROFILE_EMPTY_STACK &&
                       profile_stack_location(profile, id)->mark != PROFILE_MARK_NONE;
        paths[id] = is_root ? (struct path){id, PROFILE_NONE, false}
                            : follow(&index, &paths[stack.parent], stack.location);
        targets[id] = paths[id].shown != PROFILE_EMPTY_STACK ? paths[id].shown : id;
    }
    stack_index_free(&index);
    free(paths);
    return targets;
}

static bool has_agent_frames(const struct profile *profile) {
    for (size_t index = 0; index < profile->locations.count; index++) {
        if (wrappers_own_module(profile, profile->locations.items[index].module)) {
            return true;
        }
    }
    return false;
}

void wrappers_drop(struct profile *profile) {
    if (!profile->has_code_names || !has_agent_frames(profile)) {
        return;
    }
    uint32_t *targets = rewrite_stacks(profile);
    prune_move_samples(profile, targets);
    free(targets);
    for (size_t index = 0; index < profile->locations.count; index++) {
        struct profile_location *location = &profile->locations.items[index];
        const struct profile_function *function = function_of(profile, location);
        if (wrappers_own_module(profile, location->module) && function->named) {
            location->module = function->module;
            location->address = function->start;
        }
    }
}
