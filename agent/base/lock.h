/* A lock that is held only with all signals blocked, and never across code of the host. Zero is
 * unlocked. Signal-safe; no wait is unbounded. */
#ifndef XAGENT_AGENT_BASE_LOCK_H
#define XAGENT_AGENT_BASE_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct lock {
    atomic_bool is_held;
};

static inline bool lock_try(struct lock *lock) {
    return !atomic_exchange(&lock->is_held, true);
}

static inline void lock_release(struct lock *lock) {
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

/* How long a caller will wait, over all the locks that it takes. It starts as {0}. */
struct deadline {
    int64_t end_ns;
};

/* Sleeps briefly. Returns false once the deadline has passed. */
bool deadline_nap(struct deadline *deadline);

bool lock_wait(struct lock *lock, struct deadline *deadline);

#endif
