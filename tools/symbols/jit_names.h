/* Reads the labels that V8, the JVM and CPython give to generated code. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_JIT_NAMES_H
#define XAGENT_TOOLS_SYMBOLS_JIT_NAMES_H

#include "tools/symbols/context.h"

/* A named frame that is the same for all tiers of one function. A label of an unknown form is the
 * name as it stands. Its position is the function's first line, if the label has one. */
struct symbol_frame jit_names_frame(struct symbol_context *context, const char *label);

/* V8 names the source of a module by a file: URL. */
const char *jit_names_path(const char *source);

#endif
