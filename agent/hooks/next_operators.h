/* The operators new and delete that the host would call without the hooks.
 *
 * A C program has none. Each C++ library that it loads later brings its own, or its runtime's, and
 * a hook could not tell whose a call is meant for. So a hook that has nothing behind it is taken
 * out of the symbol table, and such libraries are bound as they would be without the agent. Their
 * blocks are counted when their operators call malloc. */
#ifndef XAGENT_AGENT_HOOKS_NEXT_OPERATORS_H
#define XAGENT_AGENT_HOOKS_NEXT_OPERATORS_H

#include <stdbool.h>
#include <stddef.h>

struct next_operator {
    const char *name;
    void *stand_in;    /* for a caller that was bound to the hook although there is no operator */
    void *address;     /* NULL until it is resolved */
    bool calls_malloc; /* false where that is not known */
};

/* Defines next_FUNCTION. As with NEXT, the section holds the entries as an array. */
#define NEXT_OPERATOR(function, its_stand_in)                                     \
    static struct next_operator next_##function                                   \
        __attribute__((section("xagent_operators"), aligned(sizeof(void *)))) = { \
            .name = #function, .stand_in = (its_stand_in)}

void *next_operator_resolve(struct next_operator *next);

/* Signal-safe once next_operators_find has run. */
static inline void *next_operator(struct next_operator *next) {
    return next->address != NULL ? next->address : next_operator_resolve(next);
}

/* Not signal-safe. */
void next_operators_find(void);

#endif
