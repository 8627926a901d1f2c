/* A library that is loaded with RTLD_DEEPBIND or dlmopen binds to libc past the wrappers. This
 * points a few of its imports at the agent afterwards. Not signal-safe. */
#ifndef XAGENT_AGENT_HOST_REBINDING_H
#define XAGENT_AGENT_HOST_REBINDING_H

#include <stdbool.h>
#include <stddef.h>

struct rebinding {
    const char *name;
    void *function;
};

/* How many objects the loader has added so far, in all namespaces. */
unsigned long long rebinding_load_count(void);

/* Whether the loader finds the same file under this name, whichever object asks for it. */
bool rebinding_path_is_same_for_all(const char *path);

/* For the library and its new dependencies. `load_count` is from before it was opened. */
void rebinding_apply(void *handle, unsigned long long load_count, const struct rebinding *list,
                     size_t count);

#endif
