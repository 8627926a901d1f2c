/* Tells, before an exec, whether the new program would load the agent. It takes a descriptor for a
 * moment, and some kilobytes of stack. All but executable_init is signal-safe, and safe in a vfork
 * child. */
#ifndef XAGENT_AGENT_HOST_EXECUTABLE_H
#define XAGENT_AGENT_HOST_EXECUTABLE_H

#include <stdbool.h>

/* The file, as the host named it. */
struct executable_name {
    int folder;       /* for a relative path, or AT_FDCWD; the file itself if the path is empty */
    const char *path; /* NULL if there is no telling which file it is */
    bool is_searched; /* in PATH, unless it has a slash */
};

enum executable_kind {
    EXECUTABLE_UNKNOWN,    /* it cannot be read, or has another loader, and so perhaps libc */
    EXECUTABLE_COMPATIBLE, /* it has the loader of this process */
    EXECUTABLE_MISSING,    /* the exec will fail */
    EXECUTABLE_STATIC,
    EXECUTABLE_FOREIGN, /* for another architecture */
    EXECUTABLE_PRIVILEGED,
};

void executable_init(void);

/* A script is of its interpreter's kind. `search_path` is the value of PATH, or NULL. */
enum executable_kind executable_kind_of(const struct executable_name *name,
                                        const char *search_path);

#endif
