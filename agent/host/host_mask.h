/* When the host blocks SIGURG, the agent leaves it unblocked so that sampling goes on. This keeps
 * the mask that the host believes it has. Each call is for the calling thread. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_HOST_MASK_H
#define XAGENT_AGENT_HOST_HOST_MASK_H

#include <string.h>

#include "agent/host/host_thread.h"

static inline signal_mask host_mask_from_set(const sigset_t *set) {
    signal_mask mask;
    memcpy(&mask, set, sizeof mask);
    return mask;
}

static inline void host_mask_to_set(signal_mask mask, sigset_t *set) {
    memcpy(set, &mask, sizeof mask);
}

/* Whether a mask blocks about every signal, as one from sigfillset does. */
bool host_mask_is_full(signal_mask mask);

/* The mask that the host would have without the agent, given the real one. */
signal_mask host_mask_as_seen(const struct host_mask *mask, signal_mask real);

/* A new thread starts with a copy of its creator's state, and with this real mask. */
void host_mask_adopt(struct host_mask *mask, signal_mask real);

/* As rt_sigprocmask, with a valid `how`. Returns the mask that the host had. */
signal_mask host_mask_change(struct host_thread *thread, int how, const signal_mask *set);

/* Before libc restores the mask `real`, which it saved when the thread's state was `saved`. */
void host_mask_restore(struct host_thread *thread, const struct host_mask *saved, signal_mask real);

#endif
