#include "tools/analysis/call_tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct growth {
    struct call_tree *tree;
    bool by_name;
    bool merges_recursion;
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
            if (!growth->merges_recursion ||
                growth->tree->nodes.items[node].function != frame->function) {
                node = find_child(growth, node, name, frame->function, frame->inlined);
            }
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
    struct growth growth = {
        .tree = tree, .by_name = options.by_name, .merges_recursion = options.merges_recursion};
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

static uint32_t copy_node(struct growth *growth, uint32_t parent, const struct call_node *source) {
    uint32_t node = find_child(growth, parent, source->name, source->function, source->inlined);
    growth->tree->nodes.items[node].is_joined |= source->is_joined;
    return node;
}

/* NULL in a tree without estimates. */
static struct call_estimates *estimates_of(const struct call_tree *tree, uint32_t node) {
    return tree->estimates.count > 0 ? &tree->estimates.items[node] : NULL;
}

void call_tree_join(struct call_tree *tree, const bool *joins) {
    struct call_tree old = *tree;
    struct growth growth = {.tree = tree};
    uint32_t *places = memory_zeroed(old.nodes.count, sizeof(*places));
    start_tree(tree, old.estimates.count > 0);
    for (uint32_t index = CALL_TREE_ROOT + 1; index < old.nodes.count; index++) {
        const struct call_node *node = &old.nodes.items[index];
        bool is_joined = joins[index] && joins[node->parent];
        uint32_t place =
            is_joined ? places[node->parent] : copy_node(&growth, places[node->parent], node);
        places[index] = place;
        tree->nodes.items[place].is_joined |= is_joined;
        tree->nodes.items[place].self += node->self;
        if (old.estimates.count > 0) {
            profile_estimate_add(&estimates_of(tree, place)->self,
                                 &estimates_of(&old, index)->self);
        }
    }
    free(places);
    call_tree_free(&old);
    finish_tree(&growth);
}

/* A weight on its way through the original tree, and down the new one. */
struct climber {
    uint32_t source;
    uint32_t target;
    uint64_t weight;
    const struct profile_estimate *estimate; /* NULL without estimates */
};

struct climbers {
    struct climber *items;
    size_t count;
    size_t capacity;
};

/* For now, each new node's self weight is all that has arrived there. */
static void arrive(struct growth *growth, const struct call_tree *tree, struct climbers *climbers) {
    for (size_t index = 0; index < climbers->count; index++) {
        struct climber *climber = &climbers->items[index];
        climber->target = copy_node(growth, climber->target, &tree->nodes.items[climber->source]);
        growth->tree->nodes.items[climber->target].self += climber->weight;
    }
}

static void leave(struct call_tree *grown, const struct climbers *climbers) {
    for (size_t index = 0; index < climbers->count; index++) {
        grown->nodes.items[climbers->items[index].target].self -= climbers->items[index].weight;
    }
}

static void settle(struct call_tree *grown, uint32_t node,
                   const struct profile_estimate *estimate) {
    if (estimate != NULL) {
        profile_estimate_add(&estimates_of(grown, node)->self, estimate);
    }
}

/* Takes each climber one caller further, and keeps those that go on. */
static void climb(struct growth *growth, const struct call_tree *tree, struct climbers *climbers,
                  uint64_t least) {
    struct call_tree *grown = growth->tree;
    size_t kept = 0;
    arrive(growth, tree, climbers);
    for (size_t index = 0; index < climbers->count; index++) {
        struct climber climber = climbers->items[index];
        climber.source = tree->nodes.items[climber.source].parent;
        if (climber.source != CALL_TREE_ROOT && grown->nodes.items[climber.target].self >= least) {
            climbers->items[kept++] = climber;
        } else {
            settle(grown, climber.target, climber.estimate);
        }
    }
    climbers->count = kept;
    leave(grown, climbers);
}

/* All the weight of a node, below `target`. */
static struct climber whole_node(const struct call_tree *tree, uint32_t node, uint32_t target) {
    const struct call_estimates *estimates = estimates_of(tree, node);
    return (struct climber){node, target, tree->nodes.items[node].total,
                            estimates != NULL ? &estimates->total : NULL};
}

/* Puts the callees of each climber in its place. */
static void descend(struct growth *growth, const struct call_tree *tree, struct climbers *climbers,
                    uint64_t least) {
    struct call_tree *grown = growth->tree;
    struct climbers callees = {0};
    arrive(growth, tree, climbers);
    for (size_t index = 0; index < climbers->count; index++) {
        struct climber climber = climbers->items[index];
        if (grown->nodes.items[climber.target].self < least) {
            settle(grown, climber.target, climber.estimate);
            continue;
        }
        settle(grown, climber.target,
               climber.estimate != NULL ? &estimates_of(tree, climber.source)->self : NULL);
        for (uint32_t child = tree->nodes.items[climber.source].first_child;
             child != CALL_TREE_ROOT; child = tree->nodes.items[child].next_sibling) {
            *ARRAY_APPEND(callees) = whole_node(tree, child, climber.target);
        }
    }
    free(climbers->items);
    *climbers = callees;
    leave(grown, climbers);
}

/* Frees the climbers. */
static void grow(struct call_tree *grown, const struct call_tree *tree, struct climbers climbers,
                 void (*step)(struct growth *growth, const struct call_tree *tree,
                              struct climbers *climbers, uint64_t least),
                 uint64_t least) {
    struct growth growth = {.tree = grown};
    start_tree(grown, tree->estimates.count > 0);
    while (climbers.count > 0) {
        step(&growth, tree, &climbers, least);
    }
    free(climbers.items);
    finish_tree(&growth);
}

void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree, uint64_t least) {
    struct climbers climbers = {0};
    for (uint32_t node = CALL_TREE_ROOT + 1; node < tree->nodes.count; node++) {
        const struct call_estimates *estimates = estimates_of(tree, node);
        if (tree->nodes.items[node].self > 0) {
            *ARRAY_APPEND(climbers) =
                (struct climber){node, CALL_TREE_ROOT, tree->nodes.items[node].self,
                                 estimates != NULL ? &estimates->self : NULL};
        }
    }
    grow(inverted, tree, climbers, climb, least);
}

static bool is_chosen(const struct call_node *node, const bool *chosen) {
    return node->function != PROFILE_NONE && chosen[node->function];
}

/* By chosen node: the nearest one above it that has the same function, or the root. */
static uint32_t *find_outer_calls(const struct call_tree *tree, const bool *chosen) {
    const struct call_node *nodes = tree->nodes.items;
    uint32_t *outer = memory_zeroed(tree->nodes.count, sizeof(*outer));
    struct map innermost = {0}; /* by function, on the way to `last` */
    for (uint32_t last = CALL_TREE_ROOT, node = call_tree_next(tree, last, true);
         node != CALL_TREE_ROOT; last = node, node = call_tree_next(tree, node, true)) {
        for (; last != nodes[node].parent; last = nodes[last].parent) {
            if (is_chosen(&nodes[last], chosen)) {
                map_set(&innermost, nodes[last].function, 0, outer[last]);
            }
        }
        if (is_chosen(&nodes[node], chosen)) {
            outer[node] = map_intern(&innermost, nodes[node].function, 0, CALL_TREE_ROOT);
            map_set(&innermost, nodes[node].function, 0, node);
        }
    }
    map_free(&innermost);
    return outer;
}

/* Rounding must leave nothing below 0. */
static void subtract_estimate(struct profile_estimate *whole, const struct profile_estimate *part) {
    whole->variance = fmax(whole->variance - part->variance, 0);
    whole->blocks = fmax(whole->blocks - part->blocks, 0);
    whole->young_blocks = fmax(whole->young_blocks - part->young_blocks, 0);
    whole->log_sizes = fmax(whole->log_sizes - part->log_sizes, 0);
}

void call_tree_callers_of(struct call_tree *callers, const struct call_tree *tree,
                          const bool *chosen, uint64_t least) {
    uint32_t *outer = find_outer_calls(tree, chosen);
    uint32_t *places = memory_zeroed(tree->nodes.count, sizeof(*places));
    struct profile_estimate *estimates = memory_zeroed(tree->estimates.count, sizeof(*estimates));
    struct climbers climbers = {0};
    for (uint32_t node = CALL_TREE_ROOT + 1; node < tree->nodes.count; node++) {
        if (!is_chosen(&tree->nodes.items[node], chosen)) {
            continue;
        }
        struct climber climber = whole_node(tree, node, CALL_TREE_ROOT);
        if (climber.estimate != NULL) {
            estimates[node] = *climber.estimate;
            subtract_estimate(&estimates[outer[node]], climber.estimate);
            climber.estimate = &estimates[node];
        }
        if (outer[node] != CALL_TREE_ROOT) {
            climbers.items[places[outer[node]]].weight -= climber.weight;
        }
        places[node] = (uint32_t)climbers.count;
        *ARRAY_APPEND(climbers) = climber;
    }
    grow(callers, tree, climbers, climb, least);
    free(estimates);
    free(places);
    free(outer);
}

void call_tree_callees_of(struct call_tree *callees, const struct call_tree *tree,
                          const bool *chosen, uint64_t least) {
    uint32_t *outer = find_outer_calls(tree, chosen);
    struct climbers climbers = {0};
    for (uint32_t node = CALL_TREE_ROOT + 1; node < tree->nodes.count; node++) {
        if (is_chosen(&tree->nodes.items[node], chosen) && outer[node] == CALL_TREE_ROOT) {
            *ARRAY_APPEND(climbers) = whole_node(tree, node, CALL_TREE_ROOT);
        }
    }
    free(outer);
    grow(callees, tree, climbers, descend, least);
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
