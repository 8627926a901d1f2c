/* The weights of sampled waits add up to the waits, also while the interval keeps changing. */
#include "agent/sources/lock/thinning.h"

#include <stdlib.h>

#include "agent/base/sys.h"
#include "tests/unit/check.h"

#define LONGEST_INTERVAL_NS (INT64_C(1) << 25)

static uint64_t seed = 1;

uint64_t sys_random(void) {
    return check_random(&seed);
}

static void a_storm_keeps_its_total(enum format_lock_role role, int64_t mean_ns, int64_t *now_ns) {
    int64_t waited_ns = 0;
    int64_t weight = 0;
    for (int64_t end_ns = *now_ns + 5 * NS_PER_SECOND; *now_ns < end_ns;
         *now_ns += 20 * NS_PER_US) {
        uint64_t length_ns = check_random(&seed) % (uint64_t)(2 * mean_ns);
        waited_ns += (int64_t)length_ns;
        weight += (int64_t)thinning_weigh(role, length_ns, *now_ns);
    }
    CHECK(labs(weight - waited_ns) <= LONGEST_INTERVAL_NS);
}

int main(void) {
    int64_t now_ns = NS_PER_SECOND;
    for (int64_t mean_ns = 3 * NS_PER_US; mean_ns < 200 * NS_PER_US; mean_ns += mean_ns / 2) {
        a_storm_keeps_its_total(FORMAT_LOCK_WAITER, mean_ns, &now_ns);
        a_storm_keeps_its_total(FORMAT_LOCK_HOLDER, mean_ns, &now_ns);
    }
    return 0;
}
