#include "unwind/rule_cache.h"

/* No key, as keys have a module id. */
enum { BEING_WRITTEN = 1 };

struct rule_cache rule_cache;

rule_slot rule_cache_add(unwind_frame key, unwind_rule rule) {
    uint32_t turn = atomic_fetch_add_explicit(&rule_cache.added, 1, memory_order_relaxed);
    rule_slot slot = (1 + turn % (RULE_CACHE_SIZE - 1)) * ENTRY_WORDS;
    _Atomic uint64_t *entry = &rule_cache.words[slot];
    if (atomic_exchange(&entry[ENTRY_KEY], BEING_WRITTEN) == BEING_WRITTEN)
        return 0;
    atomic_store_explicit(&entry[ENTRY_RULE], rule, memory_order_release);
    atomic_store_explicit(&entry[ENTRY_KEY], key, memory_order_release);

    _Atomic uint32_t *bucket = rule_cache_bucket(key);
    uint32_t pair = atomic_load_explicit(bucket, memory_order_relaxed);
    atomic_store_explicit(bucket, pair << 16 | (uint32_t)slot, memory_order_relaxed);
    return slot;
}
