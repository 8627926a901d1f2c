/* What a native function is to CPython, as far as names tell. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_INTERPRETER_H
#define XAGENT_TOOLS_PROFILE_INTERPRETER_H

#include "tools/profile/profile.h"

enum code_role {
    CODE_OTHER,       /* of an extension, a library, or a program that embeds the interpreter */
    CODE_MARK,        /* no code at all */
    CODE_SCRIPT,      /* a Python function */
    CODE_SCRIPT_ROLE, /* the agent's [gc] or [GIL] */
    CODE_KERNEL,
    CODE_API,        /* the interpreter's, under one of its public prefixes */
    CODE_INTERNAL,   /* in the interpreter's file, so its own unless a bundled library called it */
    CODE_COLLECTOR,  /* where a garbage collection starts */
    CODE_GIL,        /* takes the GIL or hands it over */
    CODE_BUNDLED,    /* an entry to a library such as zlib, linked into the interpreter's file */
    CODE_TRAMPOLINE, /* generated, and the interpreter's own if it was the caller */
    CODE_HELPER,     /* libc's memory and string functions */
    CODE_CONDITION,  /* libc's wait for a condition variable */
    CODE_SYSTEM,     /* the rest of libc, and the program that only starts the interpreter */
};

/* Whether it is Python's program or library, and not a program that embeds it. */
bool interpreter_owns_module(const struct profile_module *module);

/* The location must have its frames. */
enum code_role interpreter_code_role(const struct profile *profile,
                                     const struct profile_location *location);

#endif
