/* Maps frames to rules. Shared by all threads; lock-free and signal-safe.
 *
 * Entries fill a ring in the order in which they were first met, so the frames of one stack lie
 * side by side and few cache lines and pages are touched. A hash index finds them. Each entry
 * also names the entry of the first caller that was seen above it. Where that hint holds, the CPU
 * has the next rule before the return address has arrived from the stack. Index and hints may be
 * stale: only an entry's own key is believed.
 *
 * A sample can strike any instruction, and seldom strikes one twice. So the rule of an innermost
 * frame is kept for an address range, with the range's bounds in place of a hint. The range has
 * up to 128 bytes.
 *
 * The cache holds 32,767 rules, in 640 KiB at most. A key is a module id and an ELF address, so a
 * library that is loaded where another was inherits nothing. */
#ifndef XAGENT_UNWIND_RULE_CACHE_H
#define XAGENT_UNWIND_RULE_CACHE_H

#include "unwind/rule.h"

#include <stdatomic.h>

#define UNLIKELY(condition) __builtin_expect((condition), false)

enum { RULE_CACHE_BITS = 15, RULE_CACHE_SIZE = 1 << RULE_CACHE_BITS };

/* An entry's place in words, which a load can scale for free. Slot 0 stays empty: it is none. */
typedef size_t rule_slot;

/* An entry is a frame, then its rule with the hint in the low 16 bits. */
enum { ENTRY_KEY, ENTRY_RULE, ENTRY_WORDS };

/* The index starts as one page and doubles as the ring fills. */
enum { RULE_CACHE_FIRST_BUCKETS = 1024 };

struct rule_cache {
    _Atomic uint32_t added;
    _Atomic uint32_t further_bucket_bits; /* as a mask */
    _Alignas(64) _Atomic uint64_t words[RULE_CACHE_SIZE * ENTRY_WORDS];
    _Atomic uint32_t buckets[RULE_CACHE_SIZE]; /* two slots each, the newer in the low half */
};

extern struct rule_cache rule_cache __attribute__((visibility("hidden")));

static inline rule_slot rule_hint(unwind_rule rule) {
    return (uint16_t)rule;
}

static inline _Atomic uint32_t *rule_cache_bucket(unwind_frame key) {
    uint32_t mask = (RULE_CACHE_FIRST_BUCKETS - 1) |
                    atomic_load_explicit(&rule_cache.further_bucket_bits, memory_order_relaxed);
    return &rule_cache.buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS) & mask];
}

/* False if the entry has another key, or was being replaced. */
static inline bool rule_cache_read(rule_slot slot, unwind_frame key, unwind_rule *rule) {
    _Atomic uint64_t *entry = &rule_cache.words[slot];
    if (UNLIKELY(atomic_load_explicit(&entry[ENTRY_KEY], memory_order_acquire) != key))
        return false;
    *rule = atomic_load_explicit(&entry[ENTRY_RULE], memory_order_acquire);
    return !UNLIKELY(atomic_load_explicit(&entry[ENTRY_KEY], memory_order_relaxed) != key);
}

/* Returns 0 on a miss. */
static inline rule_slot rule_cache_find(unwind_frame key, unwind_rule *rule) {
    uint32_t pair = atomic_load_explicit(rule_cache_bucket(key), memory_order_relaxed);
    if (rule_cache_read((uint16_t)pair, key, rule))
        return (uint16_t)pair;
    return rule_cache_read(pair >> 16, key, rule) ? pair >> 16 : 0;
}

/* Gives a hint to an entry whose rule has none. It is set once, so that threads do not fight over
 * cache lines. */
static inline void rule_cache_link(rule_slot slot, unwind_rule rule, rule_slot caller) {
    if (UNLIKELY(rule_hint(rule) == 0) && slot != 0)
        atomic_compare_exchange_strong(&rule_cache.words[slot + ENTRY_RULE], &rule, rule | caller);
}

/* Replaces the oldest entry. Returns 0, and stores nothing, if another thread is writing there. */
rule_slot rule_cache_add(unwind_frame key, unwind_rule rule);

/* For exact frames. The rule comes without a hint. The second is told for how many bytes before and
 * after the frame's address the rule holds too, and returns false if it does not keep it. */
bool rule_cache_find_range(unwind_frame frame, unwind_rule *rule);
bool rule_cache_add_range(unwind_frame frame, unwind_rule rule, size_t before, size_t after);

#endif
