/* Names the locations of a tail as they are needed. What an address is called is looked up once,
 * and outlives the tail. Starts as {0}. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_TAIL_NAMES_H
#define XAGENT_TOOLS_READER_TAIL_NAMES_H

#include "tools/profile/functions.h"

struct tail_module {
    struct symbol_module *source; /* NULL until it is needed */
    int64_t next_lookup_ns;
};

struct tail_names {
    struct symbolizer *symbolizer;
    struct intern_table identities; /* of modules; an id is an index of `modules` */
    ARRAY(struct tail_module) modules;
    struct map chain_indexes; /* by module and address */
    ARRAY(struct symbol_chain) chains;
    struct intern_table warnings;

    /* Of the present tail. */
    struct function_index functions;
    ARRAY(struct profile_location *) named; /* by location; NULL if it is not named yet */
    struct profile_location *waiting;       /* stands in for those */
};

/* Names these locations of the builder's profile, but for some whose lookup is put off. */
void tail_names_add(struct tail_names *names, struct builder *builder, const uint32_t *locations,
                    size_t count);

/* For a location that was given to tail_names_add. */
const struct profile_location *tail_names_get(const struct tail_names *names, uint32_t location);

/* Finds out which function a location calls, for a callee whose code is shared. */
void tail_names_add_callee(struct tail_names *names, uint32_t location);

/* Call it before the tail is freed. */
void tail_names_end_tail(struct tail_names *names);
void tail_names_free(struct tail_names *names);

#endif
