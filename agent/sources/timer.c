#include "agent/sources/timer.h"

#include "agent/agent.h"
#include "agent/thread.h"

/* The kernel's struct sigevent; C libraries name the thread's field differently. */
struct kernel_signal_event {
    void *value;
    int signal;
    int notify;
    uint32_t tid;
    int padding[11];
};

enum { NOTIFY_THREAD = 4, MISSED_SIGNALS_TO_BE_BLOCKED = 5 };

static long start(int *timer, const struct thread *thread, enum signal_source source,
                  int64_t first_ns, int64_t interval_ns) {
    bool is_cpu = source == SOURCE_CPU_TIMER;
    if (*timer == CLOCK_NO_TIMER) {
        struct kernel_signal_event event = {
            .value = clock_cookie(source),
            .signal = AGENT_SIGNAL,
            .notify = NOTIFY_THREAD,
            .tid = thread->identity.tid,
        };
        clockid_t clock = is_cpu ? sys_thread_cpu_clock(thread->identity.tid) : CLOCK_MONOTONIC;
        long error = SYS(SYS_timer_create, clock, &event, timer);
        if (error != 0)
            return error;
    }
    struct itimerspec times = {sys_timespec(interval_ns), sys_timespec(first_ns)};
    return SYS(SYS_timer_settime, *timer, is_cpu ? 0 : TIMER_ABSTIME, &times, NULL);
}

long timer_start_cpu(struct thread *thread, int64_t first_ns, int64_t interval_ns) {
    thread->clock.user_ticks_ns = sys_thread_user_ticks_ns(thread->identity.tid);
    thread->clock.sampled_since_ns = 0;
    return start(&thread->clock.cpu_timer, thread, SOURCE_CPU_TIMER, first_ns, interval_ns);
}

long timer_start_hrtimer(struct thread *thread, int64_t first_instant_ns, int64_t interval_ns) {
    return start(&thread->clock.hrtimer, thread, SOURCE_HRTIMER, first_instant_ns, interval_ns);
}

void timer_remove(int *timer) {
    if (*timer != CLOCK_NO_TIMER)
        SYS(SYS_timer_delete, *timer);
    *timer = CLOCK_NO_TIMER;
}

int64_t timer_random_start(int64_t period_ns) {
    return 1 + (int64_t)(sys_random() % (uint64_t)period_ns);
}

static void count_blocked_time(struct thread *thread, int64_t unseen_ns, int64_t interval_ns) {
    int64_t least_ns = MISSED_SIGNALS_TO_BE_BLOCKED * MAX(interval_ns, clock_tick_ns());
    if (unseen_ns > least_ns)
        unseen_ns = MIN(unseen_ns, ledger_debt_ns(thread));
    if (unseen_ns > least_ns) {
        thread->ledger.charged_ns += unseen_ns;
        thread->ledger.unsampled += (uint64_t)unseen_ns;
    }
}

/* The signal waits for the return to user mode. So the tick was in the kernel if the thread is just
 * back from a system call, or, as with a page fault, if no tick was counted as user time. */
bool timer_tick_was_in_kernel(const struct visit *visit, int64_t interval_ns) {
    struct thread *thread = visit->thread;
    struct clock_state *clock = &thread->clock;
    int64_t user_ticks_ns = sys_thread_user_ticks_ns(thread->identity.tid);
    int64_t user_ns = user_ticks_ns - clock->user_ticks_ns;
    count_blocked_time(thread, user_ns - clock->sampled_since_ns, interval_ns);
    clock->user_ticks_ns = user_ticks_ns;
    clock->sampled_since_ns = 0;
    return (user_ns == 0 && user_ticks_ns >= 0) ||
           arch_position_of(visit->context) != ARCH_IN_USER_CODE;
}
