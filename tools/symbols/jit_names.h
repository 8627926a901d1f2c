/* Reads the labels that V8, the JVM and CPython give to generated code. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_JIT_NAMES_H
#define XAGENT_TOOLS_SYMBOLS_JIT_NAMES_H

#include "tools/symbols/context.h"

/* A named frame that is the same for all tiers of one function. A label of an unknown form is the
 * name as it stands. */
struct symbol_frame jit_names_frame(struct symbol_context *context, const char *label);

#endif
