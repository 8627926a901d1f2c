/* The debt of a lock grows by one for each waiter and unit of time, so it is `base + waiters *
 * now`. A waiter that comes subtracts the time from the base, and one that goes adds it. With both
 * in one word, each is a single addition, and no thread can be stopped halfway. The base wraps
 * around. */
#include "agent/sources/lock/contention.h"

#include <string.h>

/* In units of 8 ns, the 48 bits of the base hold a debt of 13 days. */
enum { WAITER_BITS = 16, UNIT_SHIFT = 3 };

struct contention_bucket contention_table[1 << CONTENTION_BUCKET_BITS];
bool contention_is_watched;

/* Beside the table, so that a bucket stays one cache line. */
static _Atomic uint8_t kinds[2 << CONTENTION_BUCKET_BITS];
enum { PROCESS_SHARED = 0x80 }; /* added to a kind */
static atomic_bool is_used;

static _Atomic uint8_t *kind_of(const struct contention *entry) {
    return &kinds[((uintptr_t)entry - (uintptr_t)contention_table) / sizeof *entry];
}

static uint64_t waiters_of(uint64_t balance) {
    return balance & ((UINT64_C(1) << WAITER_BITS) - 1);
}

static uint64_t time_as_base(int64_t time_ns) {
    return (uint64_t)time_ns >> UNIT_SHIFT << WAITER_BITS;
}

void contention_begin_process(void) {
    if (atomic_exchange(&is_used, false))
        memset(contention_table, 0, sizeof contention_table);
    contention_is_watched = true;
}

struct contention *contention_find(const void *lock) {
    struct contention *pair = contention_bucket_of(lock);
    for (struct contention *entry = pair; entry < pair + 2; entry++)
        if (entry->lock == lock && entry->balance != 0)
            return entry;
    return NULL;
}

/* If two locks race for an entry, one's holder may be charged for the other's waiter, once. */
static struct contention *claim(const void *lock) {
    struct contention *pair = contention_bucket_of(lock);
    for (struct contention *entry = pair; entry < pair + 2; entry++)
        if (entry->lock == lock)
            return entry;
    is_used = true;
    struct contention *first = pair[0].lock != NULL && pair[1].lock == NULL ? &pair[1] : &pair[0];
    struct contention *entry = first->balance == 0 ? first : &pair[1];
    const void *before = entry->lock;
    if (before == lock)
        return entry;
    if (entry->balance != 0 || !atomic_compare_exchange_strong(&entry->lock, &before, lock))
        return entry->lock == lock ? entry : NULL;
    entry->last_hold = NULL;
    return entry;
}

struct contention *contention_enter(const void *lock, enum format_lock_kind kind,
                                    bool is_process_shared, int64_t now_ns) {
    struct contention *entry = claim(lock);
    if (entry == NULL)
        return NULL;
    uint8_t marked_kind = (uint8_t)(kind | (is_process_shared ? PROCESS_SHARED : 0));
    if (*kind_of(entry) != marked_kind)
        *kind_of(entry) = marked_kind;
    if (atomic_fetch_add(&entry->balance, 1 - time_as_base(now_ns)) == 0)
        atomic_store_explicit(&entry->released_by, NULL, memory_order_relaxed);
    return entry;
}

void contention_leave(struct contention *contention, int64_t now_ns) {
    contention->balance += time_as_base(now_ns) - 1;
}

/* The debt is below zero if another thread has taken it with a later reading of the clock. */
uint64_t contention_take_debt(struct contention *contention, int64_t now_ns) {
    uint64_t balance = contention->balance;
    for (;;) {
        uint64_t waiters = waiters_of(balance);
        int64_t debt = (int64_t)(balance - waiters + waiters * time_as_base(now_ns));
        if (debt <= 0 && (waiters > 0 || balance == 0))
            return 0;
        if (atomic_compare_exchange_weak(&contention->balance, &balance, balance - (uint64_t)debt))
            return debt > 0 ? (uint64_t)debt >> WAITER_BITS << UNIT_SHIFT : 0;
    }
}

enum format_lock_kind contention_kind(const struct contention *contention) {
    return *kind_of(contention) & ~PROCESS_SHARED;
}

bool contention_is_process_shared(const struct contention *contention) {
    return (*kind_of(contention) & PROCESS_SHARED) != 0;
}

bool contention_has_waiters(const struct contention *contention) {
    return waiters_of(contention->balance) > 0;
}
