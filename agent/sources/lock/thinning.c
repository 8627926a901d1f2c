#include "agent/sources/lock/thinning.h"

#include <stdatomic.h>

#include "agent/base/sys.h"

/* From 16 us, which is several times the cost of a sample, to 34 ms. */
enum { LEAST_INTERVAL_SHIFT = 14, MAX_DOUBLINGS = 11, ROLE_COUNT = 2 };

/* Each sample adds to a backlog, which runs down in real time. Past a free part, each step of it
 * doubles the interval. */
#define SAMPLE_NS NS_PER_MS
#define FREE_BACKLOG_NS (1024 * SAMPLE_NS)
#define STEP_NS (64 * SAMPLE_NS)
#define MAX_BACKLOG_NS (FREE_BACKLOG_NS + (MAX_DOUBLINGS + 1) * STEP_NS)

/* A race loses a sample from the backlog, which biases no weight. */
static _Alignas(64) _Atomic int64_t backlog_ends_ns[ROLE_COUNT];

/* How much waiting the thread's last sample has paid for in advance. 0 before its first wait. */
static __thread uint64_t prepaid_ns[ROLE_COUNT];

/* Counting in nanoseconds keeps the sum of the weights right while the interval changes. */
static bool reaches_next_sample(uint64_t *prepaid, uint64_t length_ns, uint64_t interval_ns) {
    if (*prepaid == 0)
        *prepaid = 1 + (sys_random() & (interval_ns - 1));
    bool is_used_up = *prepaid <= length_ns;
    *prepaid += (is_used_up ? interval_ns : 0) - length_ns;
    return is_used_up;
}

uint64_t thinning_weigh(enum format_lock_role role, uint64_t length_ns, int64_t now_ns) {
    if (length_ns == 0)
        return 0;
    int64_t backlog_ns = MAX(backlog_ends_ns[role] - now_ns, 0);
    int64_t doublings = MIN(MAX(backlog_ns - FREE_BACKLOG_NS, 0) / STEP_NS, MAX_DOUBLINGS);
    /* A holder is walked after its unlock, so its sample keeps nobody waiting. */
    bool is_certain = role == FORMAT_LOCK_HOLDER && doublings == 0;
    uint64_t interval_ns = is_certain ? 0 : UINT64_C(1) << (LEAST_INTERVAL_SHIFT + doublings);
    if (length_ns < interval_ns && !reaches_next_sample(&prepaid_ns[role], length_ns, interval_ns))
        return 0;
    backlog_ends_ns[role] = now_ns + MIN(backlog_ns + SAMPLE_NS, MAX_BACKLOG_NS);
    return MAX(length_ns, interval_ns);
}
