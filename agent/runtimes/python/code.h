/* Turns the code objects of a chain into script frames. Lock-free and signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_CODE_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_CODE_H

#include "agent/runtimes/python/interpreter.h"

/* Call once, before the other. Returns false without memory. */
bool python_code_init(void);

/* Returns false if a frame has no sound code object. */
bool python_code_name_frames(const struct python *python, struct python_chain *chain);

#endif
