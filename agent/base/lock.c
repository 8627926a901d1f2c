#include "agent/base/lock.h"

#include "agent/base/sys.h"

/* Long enough for a holder that was preempted on a very busy machine. */
#define LONGEST_WAIT_NS (3 * NS_PER_SECOND)
#define SHORTEST_NAP_NS (20 * NS_PER_US)
#define LONGEST_NAP_NS (20 * NS_PER_MS)

bool deadline_nap(struct deadline *deadline) {
    int64_t now = sys_monotonic_ns();
    if (deadline->end_ns == 0)
        deadline->end_ns = now + LONGEST_WAIT_NS;
    if (now < 0 || now > deadline->end_ns)
        return false;
    /* A yield would never let a holder of lower priority run. Naps grow with the wait, or many
     * waiters would keep the holder off the CPU. */
    int64_t waited_ns = now - (deadline->end_ns - LONGEST_WAIT_NS);
    struct timespec nap = sys_timespec(MIN(SHORTEST_NAP_NS + waited_ns / 2, LONGEST_NAP_NS));
    SYS(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, NULL);
    return true;
}

bool lock_wait(struct lock *lock, struct deadline *deadline) {
    while (!lock_try(lock))
        if (!deadline_nap(deadline))
            return false;
    return true;
}
