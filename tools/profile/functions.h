/* Decides which frames belong to one function, and gives locations their frames.
 *
 * With debug data, a function is its name and the place where it is defined. All its inlined
 * copies are therefore one function, in whatever module. Without debug data, it is its name and
 * its address in its module. A Python function is its name, file and first line, in whatever
 * process.
 *
 * For profile/ only. An index starts as {.builder = builder}. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_FUNCTIONS_H
#define XAGENT_TOOLS_PROFILE_FUNCTIONS_H

#include "tools/profile/builder.h"
#include "tools/symbols/symbols.h"

struct agent_location {
    struct profile_location *location;
    const char *name;
    const char *linkage_name;
};

struct function_index {
    struct builder *builder;
    struct map functions;
    struct intern_table identities;
    struct map paths; /* a path's id in the profile's strings, to that of its plain form */
    ARRAY(struct agent_location) in_agent; /* named last, after the functions that they wrap */
};

/* Copies what it needs from the chain. */
void functions_attach(struct function_index *index, struct profile_location *location,
                      const struct symbol_chain *chain);

/* Names those of these locations that have no frames yet, as a mark, a script or module+0xOFFSET.
 * More may be attached afterwards, as long as no earlier one has moved. */
void functions_attach_rest(struct function_index *index, struct profile_location *locations,
                           size_t count);

/* Does so for all locations, gives functions of one name their qualifiers, and frees the index. */
void functions_finish(struct function_index *index);

#endif
