#include "agent/base/lock.h"

#include "agent/base/sys.h"

/* Long enough for a holder that was preempted on a very busy machine. */
#define PATIENCE_NS (3 * NS_PER_SECOND)
#define NAP_NS (20 * NS_PER_US)

bool patience_wait(struct patience *patience) {
    int64_t now = sys_monotonic_ns();
    if (patience->deadline_ns == 0)
        patience->deadline_ns = now + PATIENCE_NS;
    if (now < 0 || now > patience->deadline_ns)
        return false;
    /* A yield would never let a holder of lower priority run. */
    struct timespec nap = sys_timespec(NAP_NS);
    SYS(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, NULL);
    return true;
}

bool lock_wait(struct lock *lock, struct patience *patience) {
    while (!lock_try(lock))
        if (!patience_wait(patience))
            return false;
    return true;
}
