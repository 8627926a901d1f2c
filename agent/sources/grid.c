#include "agent/sources/grid.h"

/* Each move costs a system call. */
enum { INSTANTS_A_MOVE = 4, PLACE_BITS = 16 };

#define GOLDEN_FRACTION UINT64_C(0x9e3779b97f4a7c15) /* of 2^64 */

static int64_t instant_of(const struct grid *grid, int64_t index) {
    uint64_t fraction = grid->seed + (uint64_t)(index / INSTANTS_A_MOVE) * GOLDEN_FRACTION;
    uint64_t place_ns = (fraction >> (64 - PLACE_BITS)) * (uint64_t)grid->period_ns >> PLACE_BITS;
    return grid->origin_ns + index * grid->period_ns + (int64_t)place_ns;
}

void grid_start(struct grid *grid, int64_t now_ns, int64_t period_ns) {
    grid->origin_ns = now_ns;
    grid->period_ns = period_ns;
    grid->seed = sys_random();
    grid->taken = 0;
    grid->due_ns = instant_of(grid, 0);
}

int64_t grid_take(struct grid *grid, int64_t now_ns) {
    if (now_ns < grid->due_ns)
        return 0;
    int64_t current = (now_ns - grid->origin_ns) / grid->period_ns;
    int64_t count = current + (instant_of(grid, current) <= now_ns) - grid->taken;
    grid->taken += count;
    grid->due_ns = instant_of(grid, grid->taken);
    return count * grid->period_ns;
}

void grid_postpone(struct grid *grid, int64_t taken_ns, int64_t delay_ns) {
    grid->taken -= taken_ns / grid->period_ns;
    grid->origin_ns += delay_ns;
    grid->due_ns = instant_of(grid, grid->taken);
}
