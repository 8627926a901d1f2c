/* A profile's stacks merged by function, with inlined functions as nodes of their own: what trees
 * and flame graphs draw. A tree owns its nodes until call_tree_free, and must not outlive its
 * profile. Trees can be tens of thousands deep: walk them with call_tree_next, not by recursion.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_CALL_TREE_H
#define XAGENT_TOOLS_ANALYSIS_CALL_TREE_H

#include "tools/profile/profile.h"

/* The root holds the whole profile. As a child, a sibling or a next node, it means "none". */
enum { CALL_TREE_ROOT = 0 };

struct call_node {
    const char *name;
    uint32_t function; /* PROFILE_NONE for the root and for a process */
    uint32_t parent;   /* always a lower index */
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t depth; /* 0 for the root */
    bool inlined;   /* in some of its samples */
    bool is_joined; /* it stands for its callees too: see call_tree_join */
    uint64_t self;
    uint64_t total;
};

struct call_estimates {
    struct profile_estimate self;
    struct profile_estimate total;
};

struct call_tree {
    ARRAY(struct call_node) nodes;
    ARRAY(struct call_estimates) estimates; /* by node; only for the heap */
};

struct call_tree_options {
    bool by_process; /* the first level is the name of the process, as in folded text */
    /* Functions of one name merge, but for twins, whose names get their qualifiers. Siblings are
     * ordered by name, not total. */
    bool by_name;
    bool merges_recursion; /* a function that calls itself directly is one node */
};

void call_tree_build(struct call_tree *tree, const struct profile *profile,
                     struct call_tree_options options);

/* Merges each node that is set in `joins` into its parent, if that is set too. */
void call_tree_join(struct call_tree *tree, const bool *joins);

/* Turns a tree upside down: the first level is where the weight was spent, and a node's children
 * are its callers. Callers of nodes lighter than `least` are left out, which bounds its size. */
void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree, uint64_t least);

/* In these two, the first level is the functions that are set in `chosen`, each with its total, in
 * which a sample counts once. Below it are the callers of its innermost call, or the callees of its
 * outermost one. `least` is as above. */
void call_tree_callers_of(struct call_tree *callers, const struct call_tree *tree,
                          const bool *chosen, uint64_t least);
void call_tree_callees_of(struct call_tree *callees, const struct call_tree *tree,
                          const bool *chosen, uint64_t least);

/* The node after this one, parents first. With `descend` false it skips this one's children. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend);

void call_tree_free(struct call_tree *tree);

#endif
