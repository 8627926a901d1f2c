/* Learns the name that the threading module has for a thread. Lock-free and signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_THREAD_NAME_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_THREAD_NAME_H

#include "agent/runtimes/python/interpreter.h"

/* The chain has frames, and they are named. Only a thread's first few calls read anything. */
void python_thread_name_learn(const struct python_layout *layout, const struct python_chain *chain,
                              struct runtime_thread *thread);

#endif
