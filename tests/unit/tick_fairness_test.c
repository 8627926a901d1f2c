/* The verdict is a running one, so each case must undo that of the last. */
#include "agent/sources/cpu/tick_fairness.h"
#include "tests/unit/check.h"

enum { TICK_NS = 4000000, JITTER_NS = 50000, SETTLING = 64, JUDGED = 2000 };

static uint64_t seed = 1;
static int64_t now_ns = TICK_NS;

static int64_t up_to(int64_t bound) {
    return (int64_t)(check_random(&seed) % (uint64_t)bound);
}

static int64_t at_random(int index) {
    (void)index;
    return now_ns + up_to(3 * TICK_NS);
}

static int64_t in_bursts(int index) {
    return index % 8 == 0 ? at_random(index) : now_ns + 5000;
}

static int64_t next_multiple(int64_t period_ns) {
    return now_ns - now_ns % period_ns + period_ns + up_to(JITTER_NS);
}

static int64_t after_each_tick(int index) {
    (void)index;
    return next_multiple(TICK_NS);
}

static int64_t on_a_timer_of_ten_ms(int index) {
    (void)index;
    return next_multiple(10000000);
}

static int64_t mostly_after_a_tick(int index) {
    return index % 3 == 0 ? at_random(index) : after_each_tick(index);
}

/* The percentage of threads that find the tick fair. Each `preempted_every`th is preempted. */
static int fair_percent(int64_t (*start_of)(int index), int preempted_every) {
    int fair = 0;
    for (int i = 0; i < SETTLING + JUDGED; i++) {
        now_ns = start_of(i);
        tick_fairness_add_start(now_ns, TICK_NS);
        fair += i >= SETTLING && tick_is_fair();
        tick_fairness_add_end(i % preempted_every == 0);
    }
    return 100 * fair / JUDGED;
}

int main(void) {
    enum { SELDOM = 50, OFTEN = 3 };
    CHECK(!tick_is_fair());
    CHECK(fair_percent(at_random, SELDOM) >= 99);
    CHECK(fair_percent(after_each_tick, SELDOM) == 0);
    CHECK(fair_percent(in_bursts, SELDOM) >= 75);
    CHECK(fair_percent(on_a_timer_of_ten_ms, SELDOM) == 0);
    CHECK(fair_percent(mostly_after_a_tick, SELDOM) == 0);
    CHECK(fair_percent(at_random, OFTEN) == 0);
    return 0;
}
