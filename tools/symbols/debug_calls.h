/* What DWARF says about the calls that a function makes, and about functions that have no code of
 * their own. Both tell folded functions apart, and are read only for that. For the debug_*.c files
 * only. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_DEBUG_CALLS_H
#define XAGENT_TOOLS_SYMBOLS_DEBUG_CALLS_H

#include "tools/symbols/debug_units.h"

/* Starts as {0}. */
struct debug_calls {
    struct map visited;     /* the functions and units that have been read */
    struct map callees;     /* by function and return address */
    struct map definitions; /* by name */
    ARRAY(Dwarf_Die) dies;  /* what those two map to */
};

/* The entry of the call site in `subprogram` that returns to `return_address`, or NULL. The
 * results of both searches hold until the next call. */
Dwarf_Die *debug_calls_find_site(struct debug_calls *calls, Dwarf_Die *subprogram,
                                 uint64_t return_address);

/* Notes the functions that a unit defines, with or without code. */
void debug_calls_add_unit(struct debug_calls *calls, Dwarf_Die *contents);
/* The function of an added unit that has the name of `symbol`, or NULL. */
Dwarf_Die *debug_calls_find_definition(struct debug_calls *calls, const char *symbol);

void debug_calls_free(struct debug_calls *calls);

#endif
