/* Names the functions that DWARF describes, so that one function has one name wherever it was
 * inlined or copied. For the debug_*.c files only. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_DEBUG_NAMES_H
#define XAGENT_TOOLS_SYMBOLS_DEBUG_NAMES_H

#include "tools/symbols/debug_units.h"

struct die_list {
    ARRAY(Dwarf_Die) dies;
};

/* Starts as {units}. Functions are keyed by their origin: the entry that all copies refer to. */
struct debug_names {
    struct debug_units *units;
    struct map symbol_ids;
    ARRAY(const char *) symbols;
    struct map function_ids;
    ARRAY(struct symbol_frame) functions;
    struct map child_list_ids;
    ARRAY(struct die_list) child_lists;
};

/* Says that `symbol`, which must outlive `names`, is at the entry of this subprogram. */
void debug_names_note_symbol(struct debug_names *names, Dwarf_Die *subprogram, const char *symbol);

/* A frame with the names and the definition of a subprogram or an inlined call. `language` is that
 * of the unit with the code. It is not `named` if nothing names it. */
struct symbol_frame debug_names_describe(struct debug_names *names, Dwarf_Die *die, int language);

/* Whether an entry refers to an origin that is no function, and so cannot be named. */
bool debug_names_has_lost_origin(Dwarf_Die *die);

/* gcc splits a function, and may inline the part back. That looks like recursion, but the call is
 * placed at the function's own name. */
bool debug_names_is_rejoined_part(Dwarf_Die *inlined, Dwarf_Die *caller);

/* The whole name of the function that a call site calls, or NULL. */
const char *debug_names_callee(struct debug_names *names, Dwarf_Die *site, int language);

/* What the symbol of a subprogram would be called, as far as DWARF says; or NULL. */
const char *debug_names_symbol_of(Dwarf_Die *subprogram);

/* An assembler describes every symbol as a function, aliases too. */
bool debug_names_is_assembly(Dwarf_Die *root);

void debug_names_free(struct debug_names *names);

#endif
