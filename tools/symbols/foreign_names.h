/* The symbols of D, Fortran, OCaml and Ada. The caller frees each result. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_FOREIGN_NAMES_H
#define XAGENT_TOOLS_SYMBOLS_FOREIGN_NAMES_H

/* NULL unless the symbol has a form that is particular to one of these languages. */
char *foreign_name(const char *symbol);

/* Ada's `package__name` is a common form in C too, so the caller must know the language. */
char *foreign_name_of_ada(const char *symbol);

/* Drops D's parameters and template arguments. */
char *foreign_name_shorten(const char *name);

#endif
