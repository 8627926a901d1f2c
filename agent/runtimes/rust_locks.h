/* Tells the futex waits of Rust's Mutex and RwLock from those of its condition variables, channels
 * and parked threads, which are idleness. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_RUST_LOCKS_H
#define XAGENT_AGENT_RUNTIMES_RUST_LOCKS_H

#include <stdbool.h>
#include <stdint.h>

struct rust_lock {
    const uint32_t *state; /* the lock's first word; NULL if the wait is for no lock */
    bool is_for_reading;
};

/* For a wait with no timeout while `word` holds `value`. `caller` is syscall's return address.
 * `caller_of` gives the next return address on the stack, or 0. */
struct rust_lock rust_lock_waited_for(const uint32_t *word, uint32_t value, const void *caller,
                                      uintptr_t (*caller_of)(const void *caller));

#endif
