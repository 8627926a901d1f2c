/* A program or library, as the dynamic loader knows it. A type only. */
#ifndef XAGENT_AGENT_CODE_LOADED_OBJECT_H
#define XAGENT_AGENT_CODE_LOADED_OBJECT_H

#include <link.h>
#include <stdint.h>

struct loaded_object {
    uintptr_t start; /* where its ELF header lies */
    uintptr_t end;
    const struct link_map *link_map;
};

#endif
