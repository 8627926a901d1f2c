/* How a wrapper takes the place of a function of libc, and how it reaches that function. NEXT and
 * NEXT_VERSION are signal-safe once next_init has run; before that they ask the loader.
 *
 * A plain EXPORT is bound to whatever version the host asks for. That is right unless:
 * - glibc has versions that behave differently. List the current one in versions.map, define each
 *   older one with EXPORT_VERSION or leave it to libc, and have each call NEXT_VERSION.
 * - a libc that this build runs on may lack the function. Define it with EXPORT_VERSION alone, so
 *   that a host which probes for it gets libc's answer.
 * tests/e2e/test_library.py finds the wrappers that need either. */
#ifndef XAGENT_AGENT_BASE_NEXT_H
#define XAGENT_AGENT_BASE_NEXT_H

#include <features.h>
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))

/* The port to aarch64 began after these changes, and has only what came of them. */
#ifdef __x86_64__
#define VERSION_FIRST "GLIBC_2.2.5"
#define VERSION_2_3_2 "GLIBC_2.3.2"
#define VERSION_2_3_3 "GLIBC_2.3.3"
#define VERSION_2_15 "GLIBC_2.15"
#define HAS_VERSIONS_BEFORE_2_17
#else
#define VERSION_FIRST "GLIBC_2.17"
#define VERSION_2_3_2 VERSION_FIRST
#define VERSION_2_3_3 VERSION_FIRST
#define VERSION_2_15 VERSION_FIRST
#endif
#define VERSION_2_34 "GLIBC_2.34"
#define VERSION_2_35 "GLIBC_2.35"
#define VERSION_2_39 "GLIBC_2.39"
#define VERSION_2_43 "GLIBC_2.43"

#ifdef __GLIBC__
#define BIND_VERSION(function, symbol) __asm__(".symver " #function "," symbol)
#else
#define BIND_VERSION(function, symbol) _Static_assert(1, "musl has no versions")
#endif

/* Begins the definition of a wrapper that only a host linked against this very version gets. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the list brings its own */
#define EXPORT_VERSION(type, name, version, parameters)            \
    type versioned_##name##_##version parameters;                  \
    BIND_VERSION(versioned_##name##_##version, #name "@" version); \
    EXPORT type versioned_##name##_##version parameters

/* The same for a function from glibc 2.34. A build on that or a later one runs on none without. */
#if defined(__GLIBC__) && __GLIBC_MINOR__ < 34
#define EXPORT_SINCE_2_34(type, name, parameters) \
    EXPORT_VERSION(type, name, VERSION_2_34, parameters)
#else
#define EXPORT_SINCE_2_34(type, name, parameters) EXPORT type name parameters
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

struct next_function {
    const char *name;
    const char *version; /* NULL if all are alike */
    void *address;
};

/* The function that the host would call without the agent. The alignment keeps the compiler from
 * padding the entries, which the section holds as an array. */
#define NEXT(function) NEXT_VERSION(function, NULL)
#define NEXT_VERSION(function, version)                                                         \
    ({                                                                                          \
        static struct next_function next                                                        \
            __attribute__((section("xagent_next"), aligned(sizeof(void *)))) = {#function,      \
                                                                                version, NULL}; \
        (__typeof__(&(function)))(next.address != NULL ? next.address : next_resolve(&next));   \
    })

void *next_resolve(struct next_function *function);
void next_init(void);

#endif
