/* Where the library with the hooks is loaded beside this one, that one alone records. This one then
 * never starts, and so only passes calls on. Signal-safe. */
#ifndef XAGENT_AGENT_DORMANT_H
#define XAGENT_AGENT_DORMANT_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/xagent.h"

/* This library's xagent_interface_1, by a name that no other can take over. */
extern const struct xagent_interface own_interface __attribute__((visibility("hidden")));

/* That of the library with the hooks, which alone defines this. */
extern const struct xagent_interface *const xagent_hooks_1
    __attribute__((weak, visibility("default")));

static inline bool agent_is_dormant(void) {
    return &xagent_hooks_1 != NULL && xagent_hooks_1 != &own_interface;
}

#endif
