/* Decodes samples and their stacks. For reader/ only. Not signal-safe.
 *
 * An unsampled entry is time that the thread really used but that no signal saw, such as its
 * last fraction of a period. Its stack is the thread's start routine, or a bare root. It counts
 * in totals, but not as a sample. An off-CPU sample may weigh many periods: it covers the time
 * up to its own.
 *
 * A frame in the agent is mostly its wrapper of the libc function of the same name. That
 * function is shown in its place, and any other frame of the agent is left out. */
#ifndef XAGENT_TOOLS_READER_SAMPLES_H
#define XAGENT_TOOLS_READER_SAMPLES_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/cursor.h"

/* Reads the sample whose kind byte was just taken. */
bool samples_read(struct chunk_state *state, uint8_t kind, struct cursor *records);

/* Reads a root, a count and that many frames, which take no ids. */
bool samples_read_whole_stack(struct chunk_state *state, struct cursor *body, uint32_t *stack);

/* The profile's module for one of the process's own ids. */
uint32_t samples_find_module(struct chunk_state *state, uint64_t id);

/* Adds a sample at the state's time. Returns false if its weight is too much. */
bool samples_add(struct chunk_state *state, uint32_t stack, unsigned sample_state, uint64_t weight);

#endif
