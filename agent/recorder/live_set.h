/* Records sampled allocations and their frees: each call changes the live set and tells the
 * journal. Callers have all signals blocked, and are on the agent's stack. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_LIVE_SET_H
#define XAGENT_AGENT_RECORDER_LIVE_SET_H

#include "agent/recorder/track.h"

struct allocation {
    uintptr_t address;
    uint64_t size;
    uint64_t weight;
    bool is_mapping;
};

/* `track` is the calling thread's, or NULL if it has none. It needs no lock. The agent's own frames
 * at the top of the stack are left out. */
void live_set_add(struct track *track, const ucontext_t *context,
                  const struct allocation *allocation);

void live_set_free(uintptr_t address);

/* Ends what was mapped in the range before that instant. Returns whether there was any. */
bool live_set_unmap(uintptr_t start, uintptr_t end, int64_t before_ns);

/* During a realloc the address may be given to another thread, though the call may yet fail. So the
 * block is set aside under a key of the caller's, which must be no block's address. */
bool live_set_move(uintptr_t address, uintptr_t new_address);

#endif
