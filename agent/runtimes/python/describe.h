/* Copies what a code object says of itself: its name, its file and its lines. Two objects at one
 * address count as the same if their names, their size and the first 1 KiB of their line tables
 * agree. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_DESCRIBE_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_DESCRIBE_H

#include "agent/base/sys.h"
#include "agent/runtimes/python/interpreter.h"

enum { PYTHON_TEXT_NAME, PYTHON_TEXT_FILE, PYTHON_TEXT_LINES, PYTHON_TEXT_COUNT };

enum {
    PYTHON_MOST_TEXT_SIZE = 1024, /* in the interpreter's memory; longer ones are cut */
    PYTHON_UTF8_SIZE = 2 * PYTHON_MOST_TEXT_SIZE + 1,
};

/* Copies the str at the address. `text` gets the memory that holds it. */
bool python_read_string(const struct python_layout *layout, uintptr_t address,
                        char out[PYTHON_UTF8_SIZE], struct iovec *text);

/* `header` is a copy of the object. Returns its id among the script codes, or 0 if it is no sound
 * one. `texts` gets the memory that holds its three texts, each from its length on. */
uint32_t python_describe(const struct python_layout *layout, const uint8_t *header,
                         struct iovec texts[PYTHON_TEXT_COUNT]);

#endif
