/* What a report says that depends on the language's runtime. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_RUNTIMES_H
#define XAGENT_TOOLS_ANALYSIS_RUNTIMES_H

#include "tools/profile/profile.h"

/* Each text lacks its full stop. */
struct runtime {
    const char *name;
    const char *modules;         /* an extended pattern for the names of its files */
    const char *function;        /* or the start of the names of its functions */
    const char *without_table;   /* what to do about stacks that end for want of an unwind table */
    const char *without_names;   /* and about generated code that has no names */
    const char *without_lines;   /* and about that which has only first lines; may be NULL */
    const char *without_symbols; /* and about a stripped program; NULL for the usual advice */
    const char *language;        /* whose functions need no symbols of the program; NULL if none */
    bool hides_script;           /* its samples show only the interpreter */
};

/* For the runtime of the processes in which most stacks ended for that reason. */
const char *runtime_remedy_for_no_table(const struct profile *profile);

/* NULL if the usual advice fits the module. */
const char *runtime_remedy_for_stripped(const struct profile *profile,
                                        const struct profile_module *module);

/* These give a row for plain native code if no runtime is known; never NULL. */
const struct runtime *runtime_of_process(const struct profile *profile, uint32_t process);
const struct runtime *runtime_of_program(const char *file_name);

/* The one that hides its script in most of the profile, if that is a notable part. */
const struct runtime *runtime_hiding_script(const struct profile *profile);

#endif
