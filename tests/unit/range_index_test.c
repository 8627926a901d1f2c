/* The range index against a linear search. */
#include "tools/symbols/range_index.h"

#include <stdbool.h>

#include "tests/unit/check.h"

enum { ROUNDS = 500, MOST_RANGES = 40, SPACE = 100 };

static bool is_better(const struct range *a, const struct range *b) {
    if (a->start != b->start)
        return a->start > b->start;
    return a->end != b->end ? a->end < b->end : a->value < b->value;
}

static const struct range *find_linearly(const struct range *ranges, size_t count,
                                         uint64_t address) {
    const struct range *best = NULL;
    for (const struct range *range = ranges; range < ranges + count; range++) {
        if (range->start <= address && address < range->end && (!best || is_better(range, best)))
            best = range;
    }
    return best;
}

static void finds_the_innermost_of_overlapping_ranges(uint64_t seed) {
    struct range ranges[MOST_RANGES];
    struct range_index index = {0};
    size_t count = check_random(&seed) % MOST_RANGES;
    for (size_t i = 0; i < count; i++) {
        uint64_t start = check_random(&seed) % SPACE;
        uint64_t longest = i % 4 == 0 ? SPACE : 5;
        ranges[i] = (struct range){start, start + check_random(&seed) % longest, (uint32_t)i, 0};
        range_index_add(&index, ranges[i].start, ranges[i].end, i);
    }
    range_index_finish(&index);
    for (uint64_t address = 0; address < 2 * SPACE; address++) {
        const struct range *expected = find_linearly(ranges, count, address);
        const struct range *found = range_index_find(&index, address);
        CHECK(expected == NULL ? found == NULL : found != NULL && found->value == expected->value);
    }
    range_index_free(&index);
}

int main(void) {
    for (uint64_t seed = 0; seed < ROUNDS; seed++)
        finds_the_innermost_of_overlapping_ranges(seed);
    return 0;
}
