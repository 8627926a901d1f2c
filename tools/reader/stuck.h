/* Waits for a lock that never ended. For reader/ only. Not signal-safe.
 *
 * A wait that a STUCK record reports is ended by the thread's next sample as a waiter, which
 * carries the whole wait, or by a STUCK record whose start time is 0. */
#ifndef XAGENT_TOOLS_READER_STUCK_H
#define XAGENT_TOOLS_READER_STUCK_H

#include "tools/reader/locks.h"
#include "tools/reader/presences.h"

/* Takes a STUCK record. Returns false if it breaks the format. */
bool stuck_read(struct chunk_state *state, struct cursor *body);

/* Once all is read: lists them in the profile, and gives the waiter and the holder their time up to
 * the last moment at which the process is known to have lived. */
void stuck_finish(struct locks *locks, struct builder *builder, struct presences *presences);

#endif
