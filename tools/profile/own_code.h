/* Tells the program's own code from that of libraries, and finds where a stack leaves it.
 *
 * The program's own code is its executable, its JIT code, and every library that does not lie
 * directly in a system folder such as /usr/lib. A library that is named after the program counts
 * too, as libpython3.11.so does for python3. The standard libraries of C, C++ and Rust never
 * count, even where they are inlined, and neither do Cargo's crates or the headers in
 * /usr/include.
 *
 * In Python, the user's scripts are preferred to installed packages, and those to the standard
 * library. A C extension is the program's own unless it is installed in a lib folder.
 *
 * The profile must have its names, and must outlive the result. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_OWN_CODE_H
#define XAGENT_TOOLS_PROFILE_OWN_CODE_H

#include "tools/profile/profile.h"

/* From the least to the most telling. */
enum code_origin {
    ORIGIN_MARK,    /* no code at all */
    ORIGIN_RUNTIME, /* the kernel, libc, the agent, a language's standard library, inlined or not */
    ORIGIN_SYSTEM,  /* another library or header that the system provides for all programs */
    ORIGIN_STANDARD_SCRIPT, /* Python's standard library */
    ORIGIN_PACKAGE_SCRIPT,  /* the Python code of an installed package */
    ORIGIN_OWN,             /* the program, the libraries that come with it, and JIT code */
};

/* The innermost frame of the best origin that a stack has. So a thread that a system library
 * started has a site in that library, and every stack has one. Without symbols, its function is
 * named module+0xSTART. */
struct own_site {
    uint32_t stack; /* the prefix that ends in the site's location */
    const struct profile_frame *frame;
    const struct profile_frame *callee; /* what it called; NULL if only marks follow */
    enum code_origin origin;
};

struct own_code {
    const struct profile *profile;
    enum code_origin *modules;
    struct own_site *sites; /* by stack; not for the empty one */
};

void own_code_build(struct own_code *own, const struct profile *profile);
void own_code_free(struct own_code *own);

/* `frame` is one of the location's. */
enum code_origin own_code_origin(const struct own_code *own,
                                 const struct profile_location *location,
                                 const struct profile_frame *frame);

/* "cache.cc:41", or without a line the module's name. It is clean, and the caller frees it. */
char *own_code_place(const struct own_code *own, const struct own_site *site);

#endif
