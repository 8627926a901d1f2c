#include "tools/export/flame.h"

#include <stdlib.h>
#include <string.h>

#include "tools/analysis/lock_findings.h"
#include "tools/base/text.h"

const char *const flame_kind_names[FLAME_KIND_COUNT] = {
    "native", "inlined", "kernel",    "ready", "off-CPU",
    "JIT",    "Python",  "truncated", "other", "group",
};

/* One profile on its way into a flame. */
struct addition {
    struct flame *flame;
    struct flame_input input;
    uint32_t *functions;    /* the flame's for each of the profile's; 0 until it is needed */
    struct map stack_nodes; /* by first-level node and stack */
    struct map instances;   /* the flame's, by its function and the profile's name */
    ARRAY(uint32_t) pending;
};

void flame_tree_start(struct flame_tree *tree) {
    *tree = (struct flame_tree){0};
    *ARRAY_APPEND(tree->nodes) = (struct flame_node){0};
}

uint32_t flame_tree_child(struct flame_tree *tree, uint32_t parent, uint32_t site, bool inlined) {
    uint32_t node = map_intern(&tree->children, parent, site, tree->nodes.count);
    if (node == tree->nodes.count) {
        *ARRAY_APPEND(tree->nodes) = (struct flame_node){.parent = parent, .site = site};
    }
    tree->nodes.items[node].inlined |= inlined;
    return node;
}

void flame_tree_free(struct flame_tree *tree) {
    free(tree->nodes.items);
    map_free(&tree->children);
}

void flame_sum(const struct flame_tree *tree, uint64_t *weights) {
    for (size_t node = tree->nodes.count - 1; node > FLAME_ROOT; node--) {
        weights[tree->nodes.items[node].parent] += weights[node];
    }
}

/* `identity` tells apart functions of one name. */
static uint32_t find_function(struct flame *flame, struct flame_function function,
                              uint64_t identity) {
    function.name = intern_string(&flame->strings, function.name);
    uint32_t index = map_intern(&flame->function_ids, (uintptr_t)function.name, identity,
                                flame->functions.count);
    if (index == flame->functions.count) {
        function.qualifier = intern_string(&flame->strings, function.qualifier);
        function.module = intern_string(&flame->strings, function.module);
        *ARRAY_APPEND(flame->functions) = function;
    }
    return index;
}

static uint32_t find_site(struct flame *flame, struct flame_site site) {
    /* An instance implies its function. */
    uint64_t owner = site.instance != 0 ? ~site.instance : site.function;
    uint32_t index = map_intern(&flame->site_ids, owner << 32 | site.line, (uintptr_t)site.file,
                                flame->sites.count);
    if (index == flame->sites.count) {
        site.file = intern_string(&flame->strings, site.file);
        *ARRAY_APPEND(flame->sites) = site;
    }
    return index;
}

static uint32_t plain_site(struct flame *flame, const char *name, enum flame_kind kind,
                           uint64_t identity) {
    struct flame_function function = {.name = name, .kind = kind};
    return find_site(flame,
                     (struct flame_site){.function = find_function(flame, function, identity)});
}

uint32_t flame_mark_site(struct flame *flame, const char *name, enum flame_kind kind) {
    return plain_site(flame, name, kind, (uint64_t)kind << 32);
}

static enum flame_kind kind_of(const struct profile *profile,
                               const struct profile_function *function) {
    switch (function->mark) {
    case PROFILE_MARK_NONE:
        break;
    case PROFILE_MARK_TRUNCATED:
        return FLAME_TRUNCATED;
    case PROFILE_MARK_KERNEL:
        return FLAME_KERNEL;
    case PROFILE_MARK_READY:
        return FLAME_READY;
    case PROFILE_MARK_OFF_CPU:
        return FLAME_OFF_CPU;
    default:
        return FLAME_OTHER;
    }
    /* The suffixes are how other tools mark frames in folded text. */
    enum profile_module_kind module = profile->modules.items[function->module].kind;
    if (module == PROFILE_MODULE_KERNEL || text_ends_with(function->name, "_[k]")) {
        return FLAME_KERNEL;
    }
    if (module == PROFILE_MODULE_SCRIPT) {
        return function->file != NULL ? FLAME_PYTHON : FLAME_OTHER;
    }
    if (module == PROFILE_MODULE_JIT || text_ends_with(function->name, "_[j]")) {
        return FLAME_JIT;
    }
    return text_ends_with(function->name, "_[i]") ? FLAME_INLINED : FLAME_NATIVE;
}

static uint32_t frame_function(struct addition *addition, const struct profile_location *location,
                               uint32_t frame) {
    const struct flame_input *input = &addition->input;
    const struct profile *profile = input->profile;
    uint32_t index = location->frames[frame].function;
    const struct profile_function *source = &profile->functions.items[index];
    const char *name =
        input->frame_name != NULL ? input->frame_name(input, location, frame) : source->name;
    if (name == source->name && addition->functions[index] != 0) {
        return addition->functions[index];
    }
    bool by_name = addition->flame->detail == FLAME_BY_NAME;
    bool has_module = source->module != PROFILE_NO_MODULE;
    struct flame_function function = {
        .name = name,
        .qualifier = by_name ? NULL : source->qualifier,
        .module = has_module ? profile->modules.items[source->module].name : NULL,
        .kind = kind_of(profile, source),
    };
    uint32_t found = find_function(addition->flame, function, by_name ? 0 : index);
    if (name == source->name) {
        addition->functions[index] = found;
    }
    return found;
}

static uint32_t frame_instance(struct addition *addition, uint32_t function,
                               const struct profile_frame *frame) {
    struct flame *flame = addition->flame;
    const char *name = frame->instance != NULL
                           ? frame->instance
                           : addition->input.profile->functions.items[frame->function].full_name;
    uint32_t found = map_find(&addition->instances, function, (uintptr_t)name);
    if (found == MAP_ABSENT) {
        struct flame_instance instance = {function, intern_string(&flame->strings, name)};
        found = map_intern(&flame->instance_ids, function, (uintptr_t)instance.name,
                           flame->instances.count);
        if (found == flame->instances.count) {
            *ARRAY_APPEND(flame->instances) = instance;
        }
        map_set(&addition->instances, function, (uintptr_t)name, found);
    }
    return found + 1;
}

static uint32_t add_location(struct addition *addition, uint32_t node, uint32_t stack) {
    struct flame *flame = addition->flame;
    const struct profile_location *location =
        profile_stack_location(addition->input.profile, stack);
    for (uint32_t index = location->frame_count; index-- > 0;) {
        const struct profile_frame *frame = &location->frames[index];
        struct flame_site site = {.function = frame_function(addition, location, index),
                                  .module = location->module};
        uint32_t instance = frame_instance(addition, site.function, frame);
        site.instance = flame->detail == FLAME_BY_LINE ? instance : 0;
        if (flame->detail == FLAME_BY_LINE && frame->file != NULL && frame->line > 0) {
            site.file = frame->file;
            site.line = frame->line;
        }
        node = flame_tree_child(&flame->tree, node, find_site(flame, site), frame->inlined);
    }
    return node;
}

/* Folded text has a frame for the process already, which a recording's must match by name. */
static uint32_t add_process(struct flame *flame, const char *name) {
    uint32_t site = flame->detail == FLAME_BY_NAME ? plain_site(flame, name, FLAME_GROUP, 0)
                                                   : flame_mark_site(flame, name, FLAME_GROUP);
    return flame_tree_child(&flame->tree, FLAME_ROOT, site, false);
}

static uint32_t add_lock(struct flame *flame, uint32_t top, const struct profile *profile,
                         uint32_t lock) {
    char *name = lock_name(profile, lock);
    uint32_t site = flame_mark_site(flame, name, FLAME_GROUP);
    free(name);
    return flame_tree_child(&flame->tree, top, site, false);
}

static uint32_t add_stack(struct addition *addition, uint32_t top, uint32_t stack) {
    map_set(&addition->stack_nodes, top, PROFILE_EMPTY_STACK, top);
    uint32_t node = map_find(&addition->stack_nodes, top, stack);
    while (node == MAP_ABSENT) {
        *ARRAY_APPEND(addition->pending) = stack;
        stack = addition->input.profile->stacks.items[stack].parent;
        node = map_find(&addition->stack_nodes, top, stack);
    }
    for (; addition->pending.count > 0; addition->pending.count--) {
        stack = addition->pending.items[addition->pending.count - 1];
        node = add_location(addition, node, stack);
        map_set(&addition->stack_nodes, top, stack, node);
    }
    return node;
}

uint32_t *flame_add(struct flame *flame, struct flame_input input) {
    const struct profile *profile = input.profile;
    if (flame->tree.nodes.count == 0) {
        flame_tree_start(&flame->tree);
        plain_site(flame, "all", FLAME_GROUP, UINT64_MAX);
    }
    struct addition addition = {
        .flame = flame,
        .input = input,
        .functions = memory_zeroed(profile->functions.count, sizeof(uint32_t)),
    };
    uint32_t *nodes = memory_zeroed(profile->samples.count, sizeof(*nodes));
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        uint32_t top = FLAME_ROOT;
        if (input.by_process && !profile->is_folded) {
            const char *name = profile_sample_process(profile, sample)->name;
            top = add_process(flame, input.program != NULL ? input.program : name);
        }
        if (input.by_lock && sample->lock < profile->locks.count) {
            top = add_lock(flame, top, profile, sample->lock);
        }
        nodes[index] = add_stack(&addition, top, sample->stack);
    }
    free(addition.functions);
    free(addition.pending.items);
    map_free(&addition.stack_nodes);
    map_free(&addition.instances);
    return nodes;
}

bool flame_has_several_programs(const struct profile *profile) {
    for (size_t index = 1; index < profile->samples.count; index++) {
        if (profile_sample_process(profile, &profile->samples.items[index])->name !=
            profile_sample_process(profile, &profile->samples.items[0])->name) {
            return true;
        }
    }
    return false;
}

const struct flame_function *flame_node_function(const struct flame *flame, uint32_t node) {
    return &flame->functions.items[flame->sites.items[flame->tree.nodes.items[node].site].function];
}

enum flame_kind flame_node_kind(const struct flame *flame, uint32_t node) {
    enum flame_kind kind = flame_node_function(flame, node)->kind;
    return kind == FLAME_NATIVE && flame->tree.nodes.items[node].inlined ? FLAME_INLINED : kind;
}

void flame_free(struct flame *flame) {
    flame_tree_free(&flame->tree);
    free(flame->functions.items);
    free(flame->sites.items);
    free(flame->instances.items);
    map_free(&flame->function_ids);
    map_free(&flame->instance_ids);
    map_free(&flame->site_ids);
    intern_free(&flame->strings);
}
