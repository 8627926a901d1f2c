#include "tools/analysis/deadlocks.h"

#include <stdlib.h>

#include "tools/base/map.h"

#define IN_CYCLE UINT32_MAX

/* For each wait, that of its lock's holder; MAP_ABSENT if the holder does not wait. */
static uint32_t *link_waits(const struct profile *profile) {
    struct map by_thread = {0};
    uint32_t *next = memory_zeroed(profile->stuck.count, sizeof(*next));
    for (size_t index = 0; index < profile->stuck.count; index++) {
        map_set(&by_thread, profile->stuck.items[index].thread, 0, index);
    }
    for (size_t index = 0; index < profile->stuck.count; index++) {
        next[index] = map_find(&by_thread, profile->stuck.items[index].holder, 0);
    }
    map_free(&by_thread);
    return next;
}

static void add_cycle(struct deadlocks *deadlocks, const uint32_t *next, uint32_t *walks,
                      uint32_t wait) {
    size_t first = deadlocks->order.count;
    for (; walks[wait] != IN_CYCLE; wait = next[wait]) {
        walks[wait] = IN_CYCLE;
        *ARRAY_APPEND(deadlocks->order) = wait;
    }
    *ARRAY_APPEND(deadlocks->cycles) = (struct deadlock){first, deadlocks->order.count - first};
}

/* Each wait is visited by one walk. A walk that meets itself has found a cycle. */
void deadlocks_find(struct deadlocks *deadlocks, const struct profile *profile) {
    *deadlocks = (struct deadlocks){0};
    uint32_t *next = link_waits(profile);
    uint32_t *walks = memory_zeroed(profile->stuck.count, sizeof(*walks));
    for (uint32_t start = 0; start < profile->stuck.count; start++) {
        uint32_t wait = start;
        for (; wait != MAP_ABSENT && walks[wait] == 0; wait = next[wait]) {
            walks[wait] = start + 1;
        }
        if (wait != MAP_ABSENT && walks[wait] == start + 1) {
            add_cycle(deadlocks, next, walks, wait);
        }
    }
    deadlocks->count_in_cycles = deadlocks->order.count;
    for (uint32_t wait = 0; wait < profile->stuck.count; wait++) {
        if (walks[wait] != IN_CYCLE) {
            *ARRAY_APPEND(deadlocks->order) = wait;
        }
    }
    free(walks);
    free(next);
}

void deadlocks_free(struct deadlocks *deadlocks) {
    free(deadlocks->cycles.items);
    free(deadlocks->order.items);
}
