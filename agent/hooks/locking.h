/* What the hooks of locks share. Each tries the lock first, so that one which is free costs no
 * reading of a clock. They are as signal-safe as the real functions. */
#ifndef XAGENT_AGENT_HOOKS_LOCKING_H
#define XAGENT_AGENT_HOOKS_LOCKING_H

#include <errno.h>
#include <pthread.h>

#include "agent/base/next.h"
#include "agent/lock_calls.h"

/* A try would hide what the real function has to refuse. */
static inline bool deadline_is_valid(clockid_t clock, const struct timespec *end) {
    __asm__("" : "+r"(end)); /* the headers say that it is not NULL */
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && end != NULL &&
           end->tv_nsec >= 0 && end->tv_nsec < NS_PER_SECOND;
}

static inline bool taking_is_of_interest(const void *lock) {
    return contention_may_exist(lock) && !hurry_skips_taking(lock);
}

/* After a try for an exclusive hold. */
static inline int note_try(const void *lock, int error) {
    if (error == 0 && taking_is_of_interest(lock))
        lock_calls_note_taken(lock);
    return error;
}

static inline bool unlock_is_of_interest(const void *lock, struct release_site site) {
    return contention_is_watched && contention_may_exist(lock) && !hurry_skips_release(lock, site);
}

/* The value of `call`, which unlocks `lock`. */
#define RELEASED(call, lock, site)                      \
    ({                                                  \
        struct lock_release release;                    \
        lock_calls_begin_release(&release, lock, site); \
        int released = (call);                          \
        lock_calls_end_release(&release);               \
        released;                                       \
    })

#endif
