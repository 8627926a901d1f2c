/* Turns the names in a binary into the names that people wrote. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_NAMES_H
#define XAGENT_TOOLS_SYMBOLS_NAMES_H

#include "tools/symbols/context.h"

bool name_is_mangled(const char *symbol);

/* The length of a symbol without its version, and without what a compiler appends to the parts
 * and copies of a function: .cold, .part.0, .isra.0, .constprop.0 and the like. */
size_t name_plain_length(const char *symbol);

/* The length of a function's name without the template arguments at its end. */
size_t name_length_without_arguments(const char *name);

/* Sets the three names of `frame`, and marks it as named. */
void name_frame(struct symbol_context *context, const char *symbol, struct symbol_frame *frame);

#endif
