/* Threads that overrun the cache many times never read one key's rule under another. */
#include "tests/unit/check.h"
#include "unwind/rule_cache.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 500000, KEYS = 3 * RULE_CACHE_SIZE, HINT_BITS = 16 };

static unwind_frame key_of(uint64_t number) {
    return (1 + number % 3) << UNWIND_FRAME_MODULE_SHIFT | number / 3 * 5;
}

static unwind_rule rule_of(unwind_frame key) {
    return check_random(&key) << HINT_BITS;
}

static void *churn(void *seed) {
    uint64_t state = (uintptr_t)seed;
    size_t hits = 0;
    for (int i = 0; i < ROUNDS; i++) {
        unwind_frame key = key_of(check_random(&state) % KEYS);
        unwind_rule rule = 0;
        rule_slot slot = rule_cache_find(key, &rule);
        if (slot == 0) {
            rule_cache_add(key, rule_of(key));
            continue;
        }
        hits++;
        CHECK(rule - rule_hint(rule) == rule_of(key));
        rule_cache_link(slot, rule, slot);
    }
    CHECK(hits > ROUNDS / 10);
    return NULL;
}

static void working_set_stays_cached(void) {
    enum { COUNT = RULE_CACHE_SIZE / 8 };
    for (uint64_t i = 0; i < COUNT; i++)
        rule_cache_add(key_of(i), rule_of(key_of(i)));
    size_t hits = 0;
    unwind_rule rule = 0;
    for (uint64_t i = 0; i < COUNT; i++)
        hits += rule_cache_find(key_of(i), &rule) != 0;
    CHECK(hits > COUNT * 99 / 100);
}

static void a_range_ends_with_its_row_and_with_its_block(void) {
    const unwind_frame frame = UNWIND_FRAME_EXACT | key_of(0) | 0x1010;
    CHECK(!rule_cache_add_range(frame, rule_of(frame), 1, 1));
    CHECK(rule_cache_add_range(frame, rule_of(frame), 3, 4000));
    CHECK(!rule_cache_add_range(frame, rule_of(frame + 1), 4000, 4000));
    for (unwind_frame other = frame - 200; other < frame + 200; other++) {
        unwind_rule rule = 0;
        bool is_inside = other >= frame - 3 && other < frame + 0x70;
        CHECK(rule_cache_find_range(other, &rule) == is_inside);
        CHECK(rule == (is_inside ? rule_of(frame) : 0));
        CHECK(!rule_cache_find_range(other + key_of(0), &rule));
    }
}

int main(void) {
    a_range_ends_with_its_row_and_with_its_block();
    working_set_stays_cached();
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, churn, (void *)i) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
