#include "agent/sources/timer.h"

#include <errno.h>

#include "agent/base/spare_tls.h"

/* The kernel's struct sigevent; C libraries name the thread's field differently. */
struct kernel_signal_event {
    void *value;
    int signal;
    int notify;
    uint32_t tid;
    int padding[11];
};

enum { NOTIFY_THREAD = 4 };

static long create(struct timer *timer, uint32_t tid, struct signal_origin origin) {
    struct kernel_signal_event event = {
        .value = own_signal_cookie(origin),
        .signal = AGENT_SIGNAL,
        .notify = NOTIFY_THREAD,
        .tid = tid,
    };
    clockid_t clock = origin.cause == CAUSE_HRTIMER ? CLOCK_MONOTONIC : sys_thread_cpu_clock(tid);
    int id = 0;
    long error = SYS(SYS_timer_create, clock, &event, &id);
    if (error == 0)
        timer->id_plus_one = id + 1;
    return error;
}

static long set(const struct timer *timer, int flags, int64_t first_ns, int64_t interval_ns) {
    int id = timer->id_plus_one - 1;
    struct itimerspec times = {sys_timespec(interval_ns), sys_timespec(first_ns)};
    return id >= 0 ? SYS(SYS_timer_settime, id, flags, &times, NULL) : 0;
}

long timer_start(struct timer *timer, uint32_t tid, struct signal_origin origin, int64_t first_ns,
                 int64_t interval_ns) {
    long error = timer_exists(timer) ? 0 : create(timer, tid, origin);
    if (error != 0)
        return error;
    return set(timer, origin.cause == CAUSE_HRTIMER ? TIMER_ABSTIME : 0, first_ns, interval_ns);
}

void timer_restart_at(const struct timer *timer, int64_t instant_ns, int64_t interval_ns) {
    set(timer, TIMER_ABSTIME, instant_ns, interval_ns);
}

void timer_stop(const struct timer *timer) {
    set(timer, 0, 0, 0);
}

WITHOUT_TLS bool timer_has_lost_thread(const struct timer *timer, uint32_t tid) {
    struct itimerspec never = {0};
    long error = timer_exists(timer)
                     ? SYS(SYS_timer_settime, timer->id_plus_one - 1, 0, &never, NULL)
                     : -EPERM;
    if (error == 0 || error == -ESRCH)
        return error == -ESRCH;
    return SYS(SYS_clock_gettime, sys_thread_cpu_clock(tid), &never.it_value) == -EINVAL;
}

void timer_remove(struct timer *timer) {
    if (timer_exists(timer))
        SYS(SYS_timer_delete, timer->id_plus_one - 1);
    timer->id_plus_one = 0;
}

int64_t timer_random_start(int64_t period_ns) {
    return 1 + (int64_t)(sys_random() % (uint64_t)period_ns);
}
