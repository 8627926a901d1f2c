/* A thread can take and release a lock thousands of times while one waiter sleeps, and reading the
 * clock each time would slow it down severalfold. So a quick run of releases from one place is
 * accounted for only every few microseconds, and that release takes the debt of them all. A release
 * from any other place, or after a waiter has got the lock, ends the run. Each call is for the
 * calling thread. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_LOCK_HURRY_H
#define XAGENT_AGENT_SOURCES_LOCK_HURRY_H

#include "agent/sources/lock/contention.h"

/* Where a hook was called from. */
struct release_site {
    void *caller;
    uintptr_t stack; /* it tells apart the callers of a function that only unlocks */
};

#define RELEASE_SITE \
    ((struct release_site){__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa()})

struct hurry {
    const void *lock;
    struct release_site site;
    const struct contention *contention;
    uint32_t skips_left;
    uint32_t skips_granted;
    int64_t accounted_ns;
};

extern __thread struct hurry hurry __attribute__((visibility("hidden")));

static inline bool hurry_skips_taking(const void *lock) {
    return hurry.lock == lock && hurry.skips_left > 0;
}

static inline bool hurry_skips_release(const void *lock, struct release_site site) {
    if (!hurry_skips_taking(lock) || hurry.site.caller != site.caller ||
        hurry.site.stack != site.stack ||
        atomic_load_explicit(&hurry.contention->released_by, memory_order_relaxed) != site.caller)
        return false;
    hurry.skips_left--;
    return true;
}

/* For a release that was not skipped. Returns how many it stands for. */
uint32_t hurry_account(const struct contention *contention, const void *lock,
                       struct release_site site, int64_t now_ns);

#endif
