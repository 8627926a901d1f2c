/* Asks the dynamic loader which object holds an address, without taking its locks.
 * All but loader_init is signal-safe. */
#ifndef XAGENT_AGENT_CODE_LOADER_H
#define XAGENT_AGENT_CODE_LOADER_H

#include <stdbool.h>
#include <stdint.h>

#include "agent/code/loaded_object.h"

void loader_init(void);

/* The program itself is not asked about: its headers are known from the auxiliary vector. */
bool loader_find(uintptr_t address, struct loaded_object *object);

/* dlclose may be unmapping an object between these. The first waits, within bounds, for walks that
 * hold loader_pin. Neither is signal-safe. */
void loader_begin_unload(void);
void loader_end_unload(void);

/* Changes with every dlclose. */
unsigned loader_generation(void);

/* Keeps every object loaded until loader_unpin. Fails while one is being unloaded. */
bool loader_pin(void);
void loader_unpin(void);

void loader_after_fork(void);

#endif
