/* The tree behind every flame graph: stacks merged into nodes, with inlined functions as nodes of
 * their own. It holds no weights, so several profiles can share one. A flame starts as
 * {.detail = ...}, and owns its tables and strings until flame_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_FLAME_H
#define XAGENT_TOOLS_EXPORT_FLAME_H

#include "tools/profile/profile.h"

/* Node 0 is the root, and has site 0 and function 0. */
enum { FLAME_ROOT = 0 };

/* What tells two frames apart. */
enum flame_detail { FLAME_BY_NAME, FLAME_BY_FUNCTION, FLAME_BY_LINE };

enum flame_kind {
    FLAME_NATIVE,
    FLAME_INLINED,
    FLAME_KERNEL,
    FLAME_READY,
    FLAME_OFF_CPU,
    FLAME_JIT,
    FLAME_PYTHON,
    FLAME_TRUNCATED,
    FLAME_OTHER, /* any other mark */
    FLAME_GROUP, /* the root, or a process */
    FLAME_KIND_COUNT,
};

extern const char *const flame_kind_names[FLAME_KIND_COUNT];

struct flame_function {
    const char *name;
    const char *qualifier; /* or NULL */
    const char *module;    /* or NULL */
    enum flame_kind kind;
};

/* One of the full names that a function stands for, as a template's does for several. */
struct flame_instance {
    uint32_t function;
    const char *name;
};

/* A place in a function. */
struct flame_site {
    uint32_t function;
    uint32_t line;     /* 0 if unknown */
    const char *file;  /* raw; NULL if the line is unknown */
    uint32_t module;   /* in the profile that first had it */
    uint32_t instance; /* counted from 1; 0 unless the detail is FLAME_BY_LINE */
};

struct flame_node {
    uint32_t parent; /* always a lower index */
    uint32_t site;
    bool inlined; /* in some of its samples */
};

struct flame_tree {
    ARRAY(struct flame_node) nodes;
    struct map children;
};

struct flame {
    enum flame_detail detail;
    struct flame_tree tree;
    ARRAY(struct flame_function) functions;
    ARRAY(struct flame_site) sites;
    ARRAY(struct flame_instance) instances;
    struct map function_ids;
    struct map instance_ids;
    struct map site_ids;
    struct intern_table strings;
};

struct flame_input {
    const struct profile *profile;
    bool by_process;     /* the first level is the name of the process */
    bool by_lock;        /* the next level is the lock of a lock profile */
    const char *program; /* stands for that name, unless NULL */
    /* Unless NULL, it names the frames in place of their functions. */
    const char *(*frame_name)(const struct flame_input *input,
                              const struct profile_location *location, uint32_t frame);
    const void *context;
};

/* Adds a profile's stacks, and returns the node of each of its samples; the caller frees that. */
uint32_t *flame_add(struct flame *flame, struct flame_input input);
void flame_free(struct flame *flame);

/* Whether a level of process names would tell anything apart. */
bool flame_has_several_programs(const struct profile *profile);

/* The site of a frame that stands for no code. */
uint32_t flame_mark_site(struct flame *flame, const char *name, enum flame_kind kind);

const struct flame_function *flame_node_function(const struct flame *flame, uint32_t node);
enum flame_kind flame_node_kind(const struct flame *flame, uint32_t node);

/* Turns each node's own weight into that of its subtree. */
void flame_sum(const struct flame_tree *tree, uint64_t *weights);

void flame_tree_start(struct flame_tree *tree);
uint32_t flame_tree_child(struct flame_tree *tree, uint32_t parent, uint32_t site, bool inlined);
void flame_tree_free(struct flame_tree *tree);

#endif
