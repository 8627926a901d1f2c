/* The locks that threads are waiting for. Each has a "debt": the waiting that no holder has been
 * charged with yet. If two threads wait for 3 ms, the debt is 6 ms, and the next unlock charges
 * that to its holder. Only a contended lock is ever entered here, and the host's own lock is never
 * touched. Shared by all threads; lock-free and signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_LOCK_CONTENTION_H
#define XAGENT_AGENT_SOURCES_LOCK_CONTENTION_H

#include <stdatomic.h>
#include <stdbool.h>

#include "writer/format.h"

enum { CONTENTION_BUCKET_BITS = 10, CONTENTION_BUCKET_SIZE = 64 };

struct sampled_hold;

struct contention {
    _Atomic uint64_t balance;  /* the waiters and the debt; 0 if there are neither */
    const void *_Atomic lock;  /* it stays until another lock needs the entry */
    void *_Atomic released_by; /* the caller of the last unlock; NULL once the lock is taken */
    struct sampled_hold *_Atomic last_hold;
};

struct contention_bucket {
    _Alignas(CONTENTION_BUCKET_SIZE) struct contention entries[2];
};

extern struct contention_bucket contention_table[1 << CONTENTION_BUCKET_BITS]
    __attribute__((visibility("hidden")));

/* Whether this process records locks. Nothing else here may be called until it does. */
extern bool contention_is_watched __attribute__((visibility("hidden")));

static inline struct contention *contention_bucket_of(const void *lock) {
    uint32_t hash = (uint32_t)(uintptr_t)lock * UINT32_C(0x9e3779b1);
    return contention_table[hash >> (32 - CONTENTION_BUCKET_BITS)].entries;
}

/* The fast path: false for nearly every lock that nobody waits for. */
static inline bool contention_may_exist(const void *lock) {
    struct contention *pair = contention_bucket_of(lock);
    return __builtin_expect((atomic_load_explicit(&pair[0].balance, memory_order_relaxed) |
                             atomic_load_explicit(&pair[1].balance, memory_order_relaxed)) != 0,
                            0);
}

/* In a forked child too. */
void contention_begin_process(void);

/* NULL if the lock has neither waiters nor debt. */
struct contention *contention_find(const void *lock);

/* A wait begins. The result is NULL if other contended locks fill the bucket. */
struct contention *contention_enter(const void *lock, enum format_lock_kind kind,
                                    bool is_process_shared, int64_t now_ns);
void contention_leave(struct contention *contention, int64_t now_ns);

/* Returns the debt in nanoseconds, and clears it. */
uint64_t contention_take_debt(struct contention *contention, int64_t now_ns);

enum format_lock_kind contention_kind(const struct contention *contention);
bool contention_is_process_shared(const struct contention *contention);
bool contention_has_waiters(const struct contention *contention);

#endif
