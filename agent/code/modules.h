/* Which module has code at an address. All but modules_init is signal-safe. */
#ifndef XAGENT_AGENT_CODE_MODULES_H
#define XAGENT_AGENT_CODE_MODULES_H

#include "unwind/unwind.h"

void modules_init(void);

/* As unwind_space asks. After a guessed address, libraries stay loaded until modules_end_walk. */
bool modules_find(uintptr_t address, bool guessed, struct unwind_module *module);
void modules_end_walk(void);

/* A frame for an address that no walk has produced. */
unwind_frame modules_frame_at(uintptr_t address, bool is_exact);

uint32_t modules_agent_id(void);
const char *modules_agent_path(void);

/* Whether the Go runtime's handler is at this address. */
bool modules_is_go(uintptr_t address);

#endif
