#include "unwind/rule_cache.h"

/* No key, as keys have a module id or are the serials of generated code. */
enum { BEING_WRITTEN = 1 };

/* An aligned block of code has one address range: the first that is met and is worth the place. */
enum { BLOCK_BITS = 7, BLOCK_SIZE = 1 << BLOCK_BITS, SHORTEST_RANGE = 16, LAST_BYTE_SHIFT = 8 };

struct rule_cache rule_cache;

static void add_to_index(unwind_frame key, rule_slot slot) {
    _Atomic uint32_t *bucket = rule_cache_bucket(key);
    uint32_t pair = atomic_load_explicit(bucket, memory_order_relaxed);
    if ((uint16_t)pair != slot)
        atomic_store_explicit(bucket, pair << 16 | (uint32_t)slot, memory_order_relaxed);
}

/* An entry that another thread adds meanwhile may be left out, and is then learned again. */
static void grow_index(uint32_t bucket_count) {
    atomic_fetch_or(&rule_cache.further_bucket_bits, bucket_count - 1);
    for (rule_slot slot = ENTRY_WORDS; slot <= bucket_count / 4 * ENTRY_WORDS; slot += ENTRY_WORDS)
        add_to_index(atomic_load_explicit(&rule_cache.words[slot], memory_order_relaxed), slot);
}

rule_slot rule_cache_add(unwind_frame key, unwind_rule rule) {
    uint32_t turn = atomic_fetch_add_explicit(&rule_cache.added, 1, memory_order_relaxed);
    bool is_power_of_two = (turn & (turn - 1)) == 0;
    if (is_power_of_two && turn >= RULE_CACHE_FIRST_BUCKETS / 2 && turn < RULE_CACHE_SIZE / 2)
        grow_index(4 * turn);
    rule_slot slot = (1 + turn % (RULE_CACHE_SIZE - 1)) * ENTRY_WORDS;
    _Atomic uint64_t *entry = &rule_cache.words[slot];
    if (atomic_exchange(&entry[ENTRY_KEY], BEING_WRITTEN) == BEING_WRITTEN)
        return 0;
    atomic_store_explicit(&entry[ENTRY_RULE], rule, memory_order_release);
    atomic_store_explicit(&entry[ENTRY_KEY], key, memory_order_release);
    add_to_index(key, slot);
    return slot;
}

/* No module has code at such an address. */
static unwind_frame block_key(unwind_frame frame) {
    const uint64_t mark = UINT64_C(1) << (UNWIND_FRAME_MODULE_SHIFT - 1);
    const uint64_t address_mask = 2 * mark - 1;
    return (frame & ~address_mask) | mark | (frame & address_mask) >> BLOCK_BITS;
}

bool rule_cache_find_range(unwind_frame frame, unwind_rule *rule) {
    unwind_rule found = 0;
    size_t offset = frame % BLOCK_SIZE;
    if (rule_cache_find(block_key(frame), &found) == 0 || offset < (uint8_t)found ||
        offset > (uint8_t)(found >> LAST_BYTE_SHIFT))
        return false;
    *rule = found - rule_hint(found);
    return true;
}

bool rule_cache_add_range(unwind_frame frame, unwind_rule rule, size_t before, size_t after) {
    size_t offset = frame % BLOCK_SIZE;
    size_t first = before < offset ? offset - before : 0;
    size_t last = after < BLOCK_SIZE - offset ? offset + after : BLOCK_SIZE - 1;
    return last - first >= SHORTEST_RANGE &&
           rule_cache_find(block_key(frame), &(unwind_rule){0}) == 0 &&
           rule_cache_add(block_key(frame), rule | first | last << LAST_BYTE_SHIFT) != 0;
}
