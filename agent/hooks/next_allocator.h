/* The allocator that the host would call without the hooks. The first call finds it, which may be
 * long before the agent starts. From then on a call costs one jump, and is as signal-safe as that
 * allocator. */
#ifndef XAGENT_AGENT_HOOKS_NEXT_ALLOCATOR_H
#define XAGENT_AGENT_HOOKS_NEXT_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

struct allocator {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void (*free)(void *block);
};

extern struct allocator next_allocator __attribute__((visibility("hidden")));

/* Whether this address is in that allocator's library. Signal-safe. */
bool next_allocator_has_code_at(const void *address);

#endif
