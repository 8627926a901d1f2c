#include "tools/profile/script_view.h"

#include <stdlib.h>

#include "tools/profile/interpreter.h"
#include "tools/profile/prune.h"
#include "tools/profile/stack_index.h"

/* Whose work the innermost frame of a stack does. */
enum owner {
    OWNER_OTHER,
    OWNER_INTERPRETER,
    OWNER_BUNDLED, /* a library inside the interpreter's file */
    OWNER_HIDDEN,  /* libc, on behalf of the interpreter */
};

/* What a recorded stack becomes. Until its first Python frame there are two answers, as it is not
 * known whether one follows. */
struct path {
    uint32_t shown; /* if the stack ends here */
    uint32_t outer; /* if a Python frame follows */
    uint32_t root;  /* empty, or [truncated] */
    /* The agent's [gc] or [GIL]. It follows the Python frame, but belongs inside any extension. */
    uint32_t pending;
    uint32_t call; /* by which it last entered libc, in the view of scripts alone */
    enum owner owner;
    bool has_host;   /* it has code that is neither libc's nor the interpreter's */
    bool is_inside;  /* `shown` has a frame of the script module */
    bool has_script; /* and so has `outer` */
    bool is_in_gc;
};

struct rewriting {
    struct profile *profile;
    enum frame_view view;
    struct stack_index stacks;
    uint32_t role_locations[PROFILE_SCRIPT_ROLES];
};

static uint32_t add_role_location(struct profile *profile, enum profile_script_role role) {
    struct profile_frame frame = {.function = profile->role_functions[role]};
    for (uint32_t index = 0; index < profile->locations.count; index++) {
        if (profile->locations.items[index].frames->function == frame.function) {
            return index;
        }
    }
    *ARRAY_APPEND(profile->locations) = (struct profile_location){
        .module = profile->functions.items[frame.function].module,
        .address = profile_script_address(role, 0),
        .frames = arena_copy(&profile->arena, &frame, sizeof(frame)),
        .frame_count = 1,
    };
    return (uint32_t)profile->locations.count - 1;
}

static void keep(struct rewriting *rewriting, struct path *path, uint32_t location) {
    path->shown = stack_index_push(&rewriting->stacks, path->shown, location);
    path->outer = stack_index_push(&rewriting->stacks, path->outer, location);
}

/* How libc started the interpreter is of interest only around a program that embeds it. As _start
 * lies in the interpreter's file too, the first entry may not be the real one. */
static void enter_interpreter(struct rewriting *rewriting, struct path *path) {
    bool is_start = !path->has_host && !path->has_script;
    path->owner = OWNER_INTERPRETER;
    if (path->is_inside && !is_start) {
        return;
    }
    if (is_start || rewriting->view == FRAMES_SCRIPT) {
        path->outer = path->root;
    }
    path->shown = stack_index_push(&rewriting->stacks, path->outer,
                                   rewriting->role_locations[PROFILE_SCRIPT_INTERPRETER]);
    path->is_inside = true;
}

static void enter_script(struct rewriting *rewriting, struct path *path, uint32_t location) {
    enter_interpreter(rewriting, path);
    path->outer = stack_index_push(&rewriting->stacks, path->outer, location);
    path->shown = path->outer;
    path->has_script = true;
}

static bool ends_in(const struct rewriting *rewriting, const struct path *path, uint32_t location) {
    return rewriting->profile->stacks.items[path->shown].location == location;
}

/* The agent and a function's name may both tell of the same thing. */
static void enter_role(struct rewriting *rewriting, struct path *path, uint32_t location) {
    bool is_gc = location == rewriting->role_locations[PROFILE_SCRIPT_GC];
    enter_interpreter(rewriting, path);
    if (!ends_in(rewriting, path, location) && !(is_gc && path->is_in_gc)) {
        keep(rewriting, path, location);
    }
    path->has_script = true;
    path->is_in_gc |= is_gc;
    path->pending = path->pending != location ? path->pending : PROFILE_NONE;
}

static void settle(struct rewriting *rewriting, struct path *path) {
    if (path->pending != PROFILE_NONE) {
        enter_role(rewriting, path, path->pending);
    }
}

static void enter_native(struct rewriting *rewriting, struct path *path, uint32_t location,
                         enum owner owner) {
    path->owner = owner;
    if (rewriting->view == FRAMES_MIXED) {
        keep(rewriting, path, location);
    }
}

/* The interpreter waits for a condition variable only to get the GIL: its locks use semaphores. */
static void enter_system(struct rewriting *rewriting, struct path *path, uint32_t location,
                         enum code_role role) {
    uint32_t gil = rewriting->role_locations[PROFILE_SCRIPT_GIL];
    if (path->owner == OWNER_INTERPRETER && (role == CODE_CONDITION || path->pending == gil)) {
        enter_role(rewriting, path, gil);
    }
    if (path->owner == OWNER_HIDDEN || ends_in(rewriting, path, gil) ||
        (path->owner == OWNER_INTERPRETER && role == CODE_HELPER)) {
        path->owner = OWNER_HIDDEN;
    } else {
        enter_native(rewriting, path, location, OWNER_OTHER);
        if (rewriting->view == FRAMES_SCRIPT && path->call == PROFILE_NONE) {
            path->call = location;
        }
    }
}

/* Only its call says what a wait was for, so that is shown in every view. */
static void show_call(struct rewriting *rewriting, struct path *path) {
    if (path->call != PROFILE_NONE) {
        keep(rewriting, path, path->call);
    }
}

static void follow(struct rewriting *rewriting, struct path *path, uint32_t location,
                   enum code_role role) {
    if (role != CODE_MARK && role != CODE_HELPER && role != CODE_CONDITION && role != CODE_SYSTEM) {
        path->call = PROFILE_NONE;
    }
    switch (role) {
    case CODE_MARK:
        settle(rewriting, path);
        if (rewriting->profile->locations.items[location].mark == PROFILE_MARK_OFF_CPU) {
            show_call(rewriting, path);
        }
        keep(rewriting, path, location);
        break;
    case CODE_SCRIPT:
        enter_script(rewriting, path, location);
        break;
    case CODE_SCRIPT_ROLE:
        path->pending = location;
        break;
    case CODE_COLLECTOR:
    case CODE_GIL:
        enter_role(
            rewriting, path,
            rewriting->role_locations[role == CODE_GIL ? PROFILE_SCRIPT_GIL : PROFILE_SCRIPT_GC]);
        break;
    case CODE_API:
        enter_interpreter(rewriting, path);
        break;
    case CODE_INTERNAL:
    case CODE_BUNDLED:
        if (role == CODE_BUNDLED || path->owner == OWNER_BUNDLED) {
            enter_native(rewriting, path, location, OWNER_BUNDLED);
        } else {
            enter_interpreter(rewriting, path);
        }
        break;
    case CODE_HELPER:
    case CODE_CONDITION:
    case CODE_SYSTEM:
        enter_system(rewriting, path, location, role);
        break;
    case CODE_TRAMPOLINE:
    case CODE_KERNEL:
    case CODE_OTHER:
        if (role != CODE_TRAMPOLINE || path->owner != OWNER_INTERPRETER) {
            path->has_host = true;
            enter_native(rewriting, path, location, OWNER_OTHER);
        }
        break;
    }
}

static struct path start_path(struct rewriting *rewriting, uint32_t root) {
    struct path path = {
        .shown = root, .outer = root, .root = root, .pending = PROFILE_NONE, .call = PROFILE_NONE};
    if (rewriting->view == FRAMES_SCRIPT) {
        path.shown = stack_index_push(&rewriting->stacks, root,
                                      rewriting->role_locations[PROFILE_SCRIPT_NATIVE]);
    }
    return path;
}

/* The new stacks are added to the old, of which a parent comes before its children. */
static uint32_t *rewrite_stacks(struct rewriting *rewriting, const enum code_role *roles) {
    struct profile *profile = rewriting->profile;
    size_t count = profile->stacks.count;
    struct path *paths = memory_zeroed(count, sizeof(*paths));
    uint32_t *targets = memory_zeroed(count, sizeof(*targets));
    stack_index_build(&rewriting->stacks, profile);
    paths[PROFILE_EMPTY_STACK] = start_path(rewriting, PROFILE_EMPTY_STACK);
    for (uint32_t index = PROFILE_EMPTY_STACK + 1; index < count; index++) {
        struct profile_stack stack = profile->stacks.items[index];
        if (stack.parent == PROFILE_EMPTY_STACK && roles[stack.location] == CODE_MARK) {
            paths[index] = start_path(rewriting, index);
            targets[index] = index;
        } else {
            paths[index] = paths[stack.parent];
            follow(rewriting, &paths[index], stack.location, roles[stack.location]);
            struct path ended = paths[index];
            settle(rewriting, &ended);
            if (profile->event_type.view == EVENT_VIEW_BLOCKED) {
                show_call(rewriting, &ended);
            }
            targets[index] = ended.shown;
        }
    }
    free(paths);
    return targets;
}

void script_view_apply(struct profile *profile, enum frame_view view) {
    if (profile->scripts.count == 0) {
        return;
    }
    struct rewriting rewriting = {.profile = profile, .view = view};
    for (enum profile_script_role role = 0; role < PROFILE_SCRIPT_ROLES; role++) {
        rewriting.role_locations[role] = add_role_location(profile, role);
    }
    enum code_role *roles = memory_zeroed(profile->locations.count, sizeof(*roles));
    for (size_t index = 0; index < profile->locations.count; index++) {
        roles[index] = interpreter_code_role(profile, &profile->locations.items[index]);
    }
    uint32_t *targets = rewrite_stacks(&rewriting, roles);
    stack_index_free(&rewriting.stacks);
    prune_move_samples(profile, targets);
    free(targets);
    free(roles);
}
