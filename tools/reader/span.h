/* Finds the time that the inputs cover. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_SPAN_H
#define XAGENT_TOOLS_READER_SPAN_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/heap.h"
#include "tools/reader/locks.h"
#include "tools/reader/presences.h"

/* Once a chunk of a process has been read. */
void span_note_chunk(const struct chunk_state *state, uint64_t epoch);

/* Once all is read: a process may be known to have lived on after its last sample. */
void span_finish(struct profile *profile, struct presences *presences, const struct locks *locks,
                 const struct heap *heap);

#endif
