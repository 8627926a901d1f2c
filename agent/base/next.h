/* NEXT(name) is the function that the host would call without the agent. It is signal-safe once
 * next_resolve_all has run; before that it asks the loader. */
#ifndef XAGENT_AGENT_BASE_NEXT_H
#define XAGENT_AGENT_BASE_NEXT_H

#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))

struct next_function {
    const char *name;
    void *address;
};

#define NEXT(function)                                                                        \
    ({                                                                                        \
        static struct next_function next                                                      \
            __attribute__((section("xagent_next"))) = {#function, NULL};                      \
        (__typeof__(&(function)))(next.address != NULL ? next.address : next_resolve(&next)); \
    })

void *next_resolve(struct next_function *function);
void next_resolve_all(void);

#endif
