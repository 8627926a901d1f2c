#include "agent/sources/lock/announcements.h"

#include "agent/base/sys.h"

enum { SITES = 4, BURST = 32 };
#define INTERVAL_NS (50 * NS_PER_MS)

static __thread struct allowance {
    const void *caller;
    int64_t paid_until_ns;
} allowances[SITES];

/* A new site takes over the least used allowance as it stands, which bounds the total. */
static struct allowance *allowance_of(const void *caller) {
    struct allowance *least = allowances;
    for (struct allowance *one = allowances; one < allowances + SITES; one++) {
        if (one->caller == caller)
            return one;
        if (one->paid_until_ns < least->paid_until_ns)
            least = one;
    }
    least->caller = caller;
    return least;
}

bool announcements_allow(const void *caller, int64_t now_ns) {
    struct allowance *allowance = allowance_of(caller);
    if (allowance->paid_until_ns - now_ns >= BURST * INTERVAL_NS)
        return false;
    allowance->paid_until_ns = MAX(allowance->paid_until_ns, now_ns) + INTERVAL_NS;
    return true;
}
