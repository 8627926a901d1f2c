/* Gives each distinct piece of script code an id, and keeps a copy of its name and lines for the
 * life of the process, as the interpreter may free its own at any time. There is room for 131,000
 * functions, in address space that is touched only as it fills. Further code is shown as [unnamed
 * Python code]. Lock-free and signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_SCRIPT_CODES_H
#define XAGENT_AGENT_RUNTIMES_SCRIPT_CODES_H

#include "writer/writer.h"

/* Stands for all code that found no room. */
enum { SCRIPT_CODES_UNNAMED = FORMAT_FIRST_SCRIPT_CODE };

/* Call once, before the rest. Returns false without memory. */
bool script_codes_init(void);

/* `hash` covers all that describes the code. Returns 0 if it is not known. */
uint32_t script_codes_find(uint64_t hash);

/* The line table may lie in memory that cannot be read. */
uint32_t script_codes_add(uint64_t hash, const struct writer_script_code *code);

const struct writer_script_code *script_codes_get(uint32_t id);

#endif
