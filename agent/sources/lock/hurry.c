#include "agent/sources/lock/hurry.h"

#include "agent/base/sys.h"

enum { SPAN_NS = 16000, MAX_SKIPS = 1024 };

__thread struct hurry hurry;

/* The number of skips grows only by doubling, so that two close releases do not begin a long run.
 */
uint32_t hurry_account(const struct contention *contention, const void *lock,
                       struct release_site site, int64_t now_ns) {
    bool goes_on =
        hurry.lock == lock && hurry.site.caller == site.caller && hurry.site.stack == site.stack;
    uint32_t releases = goes_on ? hurry.skips_granted - hurry.skips_left + 1 : 1;
    int64_t fitting = (int64_t)releases * SPAN_NS / MAX(now_ns - hurry.accounted_ns, 1);
    int64_t most = goes_on ? MIN(2 * hurry.skips_granted + 1, (uint32_t)MAX_SKIPS) : 0;
    uint32_t skips = (uint32_t)MIN(MAX(fitting - 1, 0), most);
    hurry = (struct hurry){lock, site, contention, skips, skips, now_ns};
    return releases;
}
