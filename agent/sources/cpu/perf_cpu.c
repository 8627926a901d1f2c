/* The default clock: perf's task clock, in user mode only, which needs no privilege and causes no
 * EINTR. Each of its samples weighs one period. It drops the periods that end in the kernel, which
 * leaves the thread a debt of just its system time. A CPU timer runs beside it, and whenever that
 * finds the thread in the kernel, the stack there is charged the debt. */
#include "agent/recorder/sampler.h"
#include "agent/sources/perf_event.h"
#include "agent/sources/timer.h"
#include "agent/thread.h"

#define SHORTEST_TIMER_INTERVAL_NS (3500 * NS_PER_US) /* every tick at 250 Hz, and no oftener */

enum {
    DETUNING_DIVISOR = 1024,
    /* No tick in the kernel for so long means that the debt is not system time. */
    MAX_DEBT_INTERVALS = 12,
    /* Reading the debt is the dearest part of a tick, and in user code it seldom matters. */
    USER_TICKS_A_CHECK = 8,
};

static int64_t timer_interval_ns(const struct thread *thread) {
    return MAX((int64_t)thread->identity.period, SHORTEST_TIMER_INTERVAL_NS);
}

static long open_with_period(struct thread *thread, int64_t period_ns) {
    struct perf_plan plan;
    perf_plan_cpu_clock((uint64_t)period_ns, &plan);
    return perf_event_open_all(thread, &plan);
}

/* A period that divides the tick could end inside the timer's signal, every time. */
static uint64_t detuned(uint64_t period_ns) {
    return (uint64_t)clock_tick_ns() % period_ns == 0 ? period_ns + period_ns / DETUNING_DIVISOR
                                                      : period_ns;
}

static long arm(struct thread *thread) {
    thread->identity.period = detuned(thread->identity.period);
    int64_t period_ns = (int64_t)thread->identity.period;
    long error = open_with_period(
        thread, thread->clock.has_sampled ? period_ns : timer_random_start(period_ns));
    int64_t interval_ns = timer_interval_ns(thread);
    if (error == 0)
        timer_start_cpu(thread, timer_random_start(interval_ns), interval_ns);
    return error;
}

/* Without its descriptor an event's period cannot be changed, so a second event takes over. */
static void weigh_first(const struct visit *visit) {
    struct thread *thread = visit->thread;
    int64_t period_ns = (int64_t)thread->identity.period;
    perf_event_close(thread);
    thread->clock.has_sampled = true;
    sampler_take(visit, FORMAT_STATE_USER,
                 ledger_charge_first(thread, sys_thread_cpu_ns(thread->identity.tid), period_ns));
    if (open_with_period(thread, period_ns) != 0)
        clock_switch(thread, &clock_perf_cpu);
    thread->clock.armed_ns = sys_monotonic_ns();
}

static void weigh_overflow(const struct visit *visit) {
    struct thread *thread = visit->thread;
    int64_t period_ns = (int64_t)thread->identity.period;
    /* The first event, with its short period, may have fired again before it was closed. */
    if (visit->now_ns - thread->clock.armed_ns < period_ns / 2)
        return;
    /* The task clock also counts time that a hypervisor stole, which is not the thread's. */
    int64_t refund_ns = MIN(thread->clock.overcharged_ns, period_ns / 2);
    thread->clock.overcharged_ns -= refund_ns;
    refund_ns = MIN(refund_ns + thread->ledger.prepaid_ns, period_ns);
    thread->ledger.prepaid_ns = 0;
    thread->ledger.charged_ns += period_ns - refund_ns;
    thread->clock.sampled_since_ns += period_ns;
    sampler_take(visit, FORMAT_STATE_USER, (uint64_t)(period_ns - refund_ns));
}

static void weigh_tick(const struct visit *visit) {
    struct thread *thread = visit->thread;
    int64_t period_ns = (int64_t)thread->identity.period;
    int64_t interval_ns = MAX(timer_interval_ns(thread), clock_tick_ns());
    bool is_in_kernel = timer_tick_was_in_kernel(visit, interval_ns);
    if (!is_in_kernel && ++thread->clock.user_tick_count % USER_TICKS_A_CHECK != 0)
        return;
    /* On average half a period of user time is still to be charged by the next overflow. */
    int64_t debt_ns = ledger_debt_ns(thread) - period_ns / 2;
    thread->clock.overcharged_ns = debt_ns < -2 * period_ns ? -debt_ns - period_ns : 0;
    if (debt_ns <= (is_in_kernel ? 0 : MAX_DEBT_INTERVALS * interval_ns))
        return;
    thread->ledger.charged_ns += debt_ns;
    sampler_take(visit, is_in_kernel ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER, (uint64_t)debt_ns);
}

static void weigh(const struct visit *visit) {
    if (visit->source == SOURCE_CPU_TIMER)
        weigh_tick(visit);
    else if (visit->thread->clock.has_sampled)
        weigh_overflow(visit);
    else
        weigh_first(visit);
}

const struct clock_driver clock_perf_cpu = {
    .kind = FORMAT_CLOCK_PERF,
    .arm = arm,
    .weigh = weigh,
};
