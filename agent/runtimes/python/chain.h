/* Reads a thread's chain of Python frames, and finds the native frame that runs each.
 * Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_CHAIN_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_CHAIN_H

#include "agent/runtimes/python/interpreter.h"

/* Returns false if the chain is torn, as when the interpreter was interrupted in changing it. */
bool python_chain_read(const struct python *python, const struct runtime_stack *stack,
                       struct python_chain *chain);

#endif
