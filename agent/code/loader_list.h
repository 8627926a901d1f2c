/* Finds objects where there is no _dl_find_object: in glibc before 2.35, and in musl.
 * All but loader_list_init is signal-safe. */
#ifndef XAGENT_AGENT_CODE_LOADER_LIST_H
#define XAGENT_AGENT_CODE_LOADER_LIST_H

#include <stdbool.h>

#include "agent/code/loaded_object.h"

void loader_list_init(void);
bool loader_list_find(uintptr_t address, unsigned generation, struct loaded_object *object);
void loader_list_after_fork(void);

#endif
