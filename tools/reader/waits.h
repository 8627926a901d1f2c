/* What wall time holds beside its weights: the waits in a blocked sample, and the throttling of
 * control groups. For reader/ only. Not signal-safe.
 *
 * A blocked sample may sum the waits at one stack that end in the 20 ms from its time on. Its
 * weight is their blocked time, and may be 0. A long wait is written in parts. Only the last
 * part counts the wait, and its `longest` includes the earlier parts. A wait that the end of
 * sampling cuts short counts too. The wait for a CPU after a wake-up is ready time, at the stack
 * of the wait.
 *
 * The count is exact if the agent wraps the call; otherwise it is an estimate, even if it is 0.
 * The innermost frame of an exact sample names the call that blocked: it is the entry of that
 * function in the C library, or lies in the agent's function of the same name. A call that did
 * not block is not counted.
 *
 * A THROTTLING record is written only if the group was throttled since the image's previous one.
 * Its figures are those of the whole group, so the records of processes that ran in one group at
 * the same time overlap, and must not be added. */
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
