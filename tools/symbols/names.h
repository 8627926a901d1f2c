/* Turns the names in a binary into the names that people wrote. Not signal-safe.
 *
 * Beside C++ and both of Rust's manglings, these are understood:
 * - D: _D5sieve5crossFmZm is sieve.cross.
 * - Fortran: __sieve_MOD_cross and _QMsievePcross are sieve::cross.
 * - OCaml: camlSieve__cross_271 is Sieve.cross.
 * - Ada: sieve__cross is sieve.cross, if the debug data or the symbol table shows that the
 *   source is Ada. */
#ifndef XAGENT_TOOLS_SYMBOLS_NAMES_H
#define XAGENT_TOOLS_SYMBOLS_NAMES_H

#include "tools/symbols/context.h"

/* Whether it is a symbol of C++ or Rust. */
bool name_is_mangled(const char *symbol);

uint64_t name_hash(const char *name, size_t length);

/* The length of a symbol without its version, and without what a compiler appends to the parts
 * and copies of a function: .cold, .part.0, .isra.0, .constprop.0 and the like. */
size_t name_plain_length(const char *symbol);

/* Where the suffix starts that marks a cold part or a basic-block section; else NULL. */
const char *name_part_suffix(const char *symbol);

/* The length of a function's name without the template arguments at its end. */
size_t name_length_without_arguments(const char *name);

/* What is known of a function's language, beyond what its symbol shows. */
enum name_language { NAME_OF_ANY_LANGUAGE, NAME_OF_C, NAME_OF_ADA };

/* Sets the three names of `frame`, and marks it as named. */
void name_frame_in(struct symbol_context *context, const char *symbol, enum name_language language,
                   struct symbol_frame *frame);
void name_frame(struct symbol_context *context, const char *symbol, struct symbol_frame *frame);

#endif
