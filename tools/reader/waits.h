/* What wall time holds beside its weights: the waits in a blocked sample, and the throttling of
 * control groups. For reader/ only. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_WAITS_H
#define XAGENT_TOOLS_READER_WAITS_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/cursor.h"

/* Takes each sample of the thread in turn, as a long wait is written in parts. All is 0 unless the
 * sample is a blocked one. */
struct profile_waits waits_follow(struct chunk_state *state, uint32_t stack, unsigned sample_state,
                                  uint64_t weight, const uint64_t *details);

/* Keeps the part that `kept_ns` of their time stands for. */
void waits_clip(struct profile_waits *waits, uint64_t kept_ns);

bool waits_read_throttling(struct chunk_state *state, struct cursor *body);

#endif
