/* Reads an attribute that an instance of a Python class holds itself. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_ATTRIBUTE_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_ATTRIBUTE_H

#include "agent/runtimes/python/describe.h"

/* `name` is in ASCII. Returns false if the attribute is missing, or is no string. */
bool python_attribute_read_string(const struct python_layout *layout, uintptr_t instance,
                                  const char *name, char out[PYTHON_UTF8_SIZE]);

#endif
