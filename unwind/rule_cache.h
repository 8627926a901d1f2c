/* Maps frames to rules. Shared by all threads; lock-free and signal-safe.
 *
 * Entries fill a ring in the order in which they were first met, so the frames of one stack lie
 * side by side and few cache lines and pages are touched. A hash index finds them. Each entry
 * also names the entry of the first caller that was seen above it. Where that hint holds, the CPU
 * has the next rule before the return address has arrived from the stack. Index and hints may be
 * stale: only an entry's own key is believed. */
#ifndef XAGENT_UNWIND_RULE_CACHE_H
#define XAGENT_UNWIND_RULE_CACHE_H

#include "unwind/rule.h"

#include <stdatomic.h>

enum { RULE_CACHE_BITS = 15, RULE_CACHE_SIZE = 1 << RULE_CACHE_BITS };

/* The number of an entry. Entry 0 stays empty and stands for none. */
typedef uint16_t rule_slot;

struct rule_entry {
    _Atomic unwind_frame key;
    _Atomic unwind_rule rule; /* the low 16 bits are the hint */
};

struct rule_cache {
    _Alignas(64) struct rule_entry entries[RULE_CACHE_SIZE];
    _Atomic uint32_t buckets[RULE_CACHE_SIZE]; /* two slots each, the newer in the low half */
    _Atomic uint32_t added;
};

extern struct rule_cache rule_cache __attribute__((visibility("hidden")));

static inline rule_slot rule_hint(unwind_rule rule) {
    return (rule_slot)rule;
}

static inline _Atomic uint32_t *rule_cache_bucket(unwind_frame key) {
    return &rule_cache.buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS)];
}

/* False if the entry has another key, or was being replaced. */
static inline bool rule_cache_read(rule_slot slot, unwind_frame key, unwind_rule *rule) {
    struct rule_entry *entry = &rule_cache.entries[slot];
    if (atomic_load_explicit(&entry->key, memory_order_acquire) != key)
        return false;
    *rule = atomic_load_explicit(&entry->rule, memory_order_acquire);
    return atomic_load_explicit(&entry->key, memory_order_relaxed) == key;
}

/* Returns 0 on a miss. */
static inline rule_slot rule_cache_find(unwind_frame key, unwind_rule *rule) {
    uint32_t pair = atomic_load_explicit(rule_cache_bucket(key), memory_order_relaxed);
    if (rule_cache_read((rule_slot)pair, key, rule))
        return (rule_slot)pair;
    return rule_cache_read(pair >> 16, key, rule) ? pair >> 16 : 0;
}

/* Gives a hint to an entry whose rule has none. It is set once, so that threads do not fight over
 * cache lines. */
static inline void rule_cache_link(rule_slot slot, unwind_rule rule, rule_slot caller) {
    if (slot != 0 && rule_hint(rule) == 0)
        atomic_compare_exchange_strong(&rule_cache.entries[slot].rule, &rule, rule | caller);
}

/* Replaces the oldest entry. Returns 0, and stores nothing, if another thread is writing there. */
rule_slot rule_cache_add(unwind_frame key, unwind_rule rule);

#endif
