/* Which module has code at an address. All but modules_init is signal-safe. */
#ifndef XAGENT_AGENT_CODE_MODULES_H
#define XAGENT_AGENT_CODE_MODULES_H

#include "agent/code/elf_image.h"

/* The folder is the one that the process started in. The string must last. */
void modules_init(const char *working_directory);

/* As unwind_space asks. After a guessed address, libraries stay loaded until modules_end_walk. */
bool modules_find(uintptr_t address, bool guessed, struct unwind_module *module);
void modules_end_walk(void);

/* A frame for an address that no walk has produced. */
unwind_frame modules_frame_at(uintptr_t address, bool is_exact);

/* A variable's module and ELF address, in the form of a frame. Module 0 is for all other memory. */
unwind_frame modules_place_of_data(uintptr_t address);

const struct elf_image *modules_program(void);
uint32_t modules_agent_id(void);
const char *modules_agent_path(void);

/* The headers of the object that holds an address. False before modules_init. */
bool modules_image_at(uintptr_t address, struct elf_image *image);

#endif
