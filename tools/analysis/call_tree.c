#include "tools/analysis/call_tree.h"

#include <stdlib.h>
#include <string.h>

struct growth {
    struct call_tree *tree;
    bool by_name;
    struct map children;
    struct map stack_nodes; /* by first-level node and stack */
    ARRAY(uint32_t) pending;
};

static void start_tree(struct call_tree *tree, bool has_estimates) {
    *tree = (struct call_tree){0};
    *ARRAY_APPEND(tree->nodes) = (struct call_node){.name = "all", .function = PROFILE_NONE};
    if (has_estimates) {
        ARRAY_APPEND(tree->estimates);
    }
}

static uint32_t find_child(struct growth *growth, uint32_t parent, const char *name,
                           uint32_t function, bool inlined) {
    struct call_tree *tree = growth->tree;
    uint64_t owner = (uint64_t)(growth->by_name ? 0 : function) << 32 | parent;
    uint32_t index = map_intern(&growth->children, owner, (uintptr_t)name, tree->nodes.count);
    if (index == tree->nodes.count) {
        uint32_t depth = tree->nodes.items[parent].depth + 1;
        *ARRAY_APPEND(tree->nodes) = (struct call_node){
            .name = name, .function = function, .parent = parent, .depth = depth};
        if (tree->estimates.count > 0) {
            ARRAY_APPEND(tree->estimates);
        }
    }
    tree->nodes.items[index].inlined |= inlined;
    return index;
}

/* Climbs to the nearest stack that has a node already, then adds those below it. */
static uint32_t find_stack_node(struct growth *growth, const struct profile *profile, uint32_t top,
                                uint32_t stack) {
    uint32_t node = top;
    for (; stack != PROFILE_EMPTY_STACK; stack = profile->stacks.items[stack].parent) {
        uint32_t known = map_find(&growth->stack_nodes, top, stack);
        if (known != MAP_ABSENT) {
            node = known;
            break;
        }
        *ARRAY_APPEND(growth->pending) = stack;
    }
    while (growth->pending.count > 0) {
        stack = growth->pending.items[--growth->pending.count];
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (size_t index = location->frame_count; index-- > 0;) {
            const struct profile_frame *frame = &location->frames[index];
            const struct profile_function *function = &profile->functions.items[frame->function];
            const char *name =
                growth->by_name && function->has_twin ? function->qualified_name : function->name;
            node = find_child(growth, node, name, frame->function, frame->inlined);
        }
        map_set(&growth->stack_nodes, top, stack, node);
    }
    return node;
}

static int compare_siblings(const void *left_pointer, const void *right_pointer, void *context) {
    const struct growth *growth = context;
    const struct call_node *left = &growth->tree->nodes.items[*(const uint32_t *)left_pointer];
    const struct call_node *right = &growth->tree->nodes.items[*(const uint32_t *)right_pointer];
    if (left->parent != right->parent) {
        return left->parent < right->parent ? -1 : 1;
    }
    if (!growth->by_name && left->total != right->total) {
        return left->total > right->total ? -1 : 1;
    }
    int by_name = strcmp(left->name, right->name);
    return by_name != 0 ? by_name : (left > right) - (left < right);
}

static void sum_estimates(struct call_tree *tree) {
    struct call_estimates *estimates = tree->estimates.items;
    for (size_t node = tree->estimates.count; node-- > CALL_TREE_ROOT + 1;) {
        profile_estimate_add(&estimates[node].total, &estimates[node].self);
        profile_estimate_add(&estimates[tree->nodes.items[node].parent].total,
                             &estimates[node].total);
    }
}

/* Sums the totals and links the children in order. */
static void finish_tree(struct growth *growth) {
    struct call_node *nodes = growth->tree->nodes.items;
    size_t count = growth->tree->nodes.count - 1;
    map_free(&growth->children);
    map_free(&growth->stack_nodes);
    free(growth->pending.items);
    uint32_t *order = memory_zeroed(count, sizeof(*order));
    for (uint32_t node = (uint32_t)count; node > CALL_TREE_ROOT; node--) {
        nodes[node].total += nodes[node].self;
        nodes[nodes[node].parent].total += nodes[node].total;
        order[node - 1] = node;
    }
    sum_estimates(growth->tree);
    qsort_r(order, count, sizeof(*order), compare_siblings, growth);
    while (count-- > 0) {
        struct call_node *parent = &nodes[nodes[order[count]].parent];
        nodes[order[count]].next_sibling = parent->first_child;
        parent->first_child = order[count];
    }
    free(order);
}

void call_tree_build(struct call_tree *tree, const struct profile *profile,
                     struct call_tree_options options) {
    struct growth growth = {.tree = tree, .by_name = options.by_name};
    start_tree(tree, profile->event_type.is_heap);
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        uint32_t node = CALL_TREE_ROOT;
        if (options.by_process && !profile->is_folded) {
            const char *name = profile_sample_process(profile, sample)->name;
            node = find_child(&growth, node, name, PROFILE_NONE, false);
        }
        node = find_stack_node(&growth, profile, node, sample->stack);
        tree->nodes.items[node].self += sample->weight;
        if (tree->estimates.count > 0) {
            profile_estimate_add(&tree->estimates.items[node].self, &sample->estimate);
        }
    }
    finish_tree(&growth);
}

/* A leaf's weight on its way up the original tree, and down the inverted one. */
struct climber {
    uint32_t leaf;
    uint32_t source;
    uint32_t target;
    uint64_t weight;
};

/* Takes each climber one caller further, and returns how many go on. */
static size_t climb(struct growth *growth, const struct call_tree *tree, struct climber *climbers,
                    size_t count, uint64_t least) {
    struct call_tree *inverted = growth->tree;
    for (struct climber *climber = climbers; climber < climbers + count; climber++) {
        const struct call_node *source = &tree->nodes.items[climber->source];
        climber->target =
            find_child(growth, climber->target, source->name, source->function, source->inlined);
        climber->source = source->parent;
        inverted->nodes.items[climber->target].self += climber->weight;
    }
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        struct climber climber = climbers[index];
        if (climber.source != CALL_TREE_ROOT &&
            inverted->nodes.items[climber.target].self >= least) {
            climbers[kept++] = climber;
        } else if (tree->estimates.count > 0) {
            profile_estimate_add(&inverted->estimates.items[climber.target].self,
                                 &tree->estimates.items[climber.leaf].self);
        }
    }
    for (size_t index = 0; index < kept; index++) {
        inverted->nodes.items[climbers[index].target].self -= climbers[index].weight;
    }
    return kept;
}

void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree, uint64_t least) {
    struct growth growth = {.tree = inverted};
    struct climber *climbers = memory_zeroed(tree->nodes.count, sizeof(*climbers));
    size_t count = 0;
    start_tree(inverted, tree->estimates.count > 0);
    for (uint32_t node = CALL_TREE_ROOT + 1; node < tree->nodes.count; node++) {
        if (tree->nodes.items[node].self > 0) {
            climbers[count++] =
                (struct climber){node, node, CALL_TREE_ROOT, tree->nodes.items[node].self};
        }
    }
    while (count > 0) {
        count = climb(&growth, tree, climbers, count, least);
    }
    free(climbers);
    finish_tree(&growth);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend) {
    const struct call_node *nodes = tree->nodes.items;
    if (descend && nodes[node].first_child != CALL_TREE_ROOT) {
        return nodes[node].first_child;
    }
    while (node != CALL_TREE_ROOT && nodes[node].next_sibling == CALL_TREE_ROOT) {
        node = nodes[node].parent;
    }
    return nodes[node].next_sibling;
}

void call_tree_free(struct call_tree *tree) {
    free(tree->nodes.items);
    free(tree->estimates.items);
}
