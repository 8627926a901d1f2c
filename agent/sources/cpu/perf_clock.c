/* The default clock: perf's task clock, in user mode only, which needs no privilege and causes no
 * EINTR. Each of its samples weighs one period. It drops the periods that end in the kernel, which
 * leaves the thread a debt of just its system time. A CPU timer runs beside it, and whenever that
 * finds the thread in the kernel, the stack there is charged the debt. */
#include "agent/base/notes.h"
#include "agent/recorder/recorder.h"
#include "agent/sources/cpu/clock.h"

#define SHORTEST_TIMER_INTERVAL_NS (3500 * NS_PER_US) /* every tick at 250 Hz, and no oftener */

enum {
    DETUNING_DIVISOR = 1024,
    /* No tick in the kernel for so long means that the debt is not system time. */
    MAX_DEBT_INTERVALS = 12,
    /* Reading the debt is the dearest part of a tick, and in user code it seldom matters. */
    USER_TICKS_A_CHECK = 8,
    /* The kernel sends an event's signal only to the user who opened it, unless that was the
     * machine's root. So after setuid it falls silent, and is opened anew. */
    SILENT_TICKS_TO_REOPEN = 5,
};

static int64_t timer_interval_ns(const struct cpu_sampler *sampler) {
    return MAX(clock_period_ns(sampler), SHORTEST_TIMER_INTERVAL_NS);
}

static long open_with_period(struct cpu_sampler *sampler, int64_t period_ns) {
    struct perf_plan plan;
    perf_plan_cpu_clock((uint64_t)period_ns, &plan);
    return perf_event_open_all(&sampler->perf.events, &sampler->base, &plan);
}

/* A period that divides the tick could end inside the timer's signal, every time. */
static int64_t detuned(int64_t period_ns) {
    return account_tick_ns % period_ns == 0 ? period_ns + period_ns / DETUNING_DIVISOR : period_ns;
}

static long start(struct cpu_sampler *sampler) {
    int64_t period_ns = detuned(clock_period_ns(sampler));
    sampler->base.stream->period = (uint64_t)period_ns;
    long error =
        open_with_period(sampler, sampler->has_sampled ? period_ns : timer_random_start(period_ns));
    int64_t interval_ns = timer_interval_ns(sampler);
    if (error != 0)
        return error;
    sampler->silent_ticks = 0;
    error =
        tick_start(&sampler->tick, &sampler->base, timer_random_start(interval_ns), interval_ns);
    if (error != 0)
        NOTE_WARNING("Some threads have no CPU timer: ", perf_event_explain(error),
                     ". Their time in the kernel has no stack, and a kill can lose it.");
    return 0;
}

void perf_clock_collect(struct cpu_sampler *sampler, int64_t now_ns) {
    if (timer_exists(&sampler->tick.timer))
        return;
    struct cpu_account *account = &sampler->account;
    int64_t debt_ns = account_debt_ns(account) - clock_period_ns(sampler);
    if (debt_ns <= 0)
        return;
    account->charged_ns += debt_ns;
    recorder_take_unplaced(account->stream, now_ns, FORMAT_STATE_KERNEL, (uint64_t)debt_ns);
}

/* Without its descriptor an event's period cannot be changed, so a second event takes over. */
static enum clock_outcome on_first_overflow(struct cpu_sampler *sampler,
                                            const struct interrupt *interrupt) {
    perf_event_close_all(&sampler->perf.events);
    sampler->has_sampled = true;
    account_take_first(&sampler->account, interrupt, FORMAT_STATE_USER,
                       sys_thread_cpu_ns(sampler->base.host->tid));
    long error = open_with_period(sampler, clock_period_ns(sampler));
    sampler->armed_ns = sys_monotonic_ns();
    return error == 0 ? CLOCK_DONE : CLOCK_RESTART;
}

static void on_overflow(struct cpu_sampler *sampler, const struct interrupt *interrupt) {
    struct cpu_account *account = &sampler->account;
    int64_t period_ns = clock_period_ns(sampler);
    /* The first event, with its short period, may have fired again before it was closed. */
    if (interrupt->now_ns - sampler->armed_ns < period_ns / 2)
        return;
    /* The task clock also counts time that a hypervisor stole, which is not the thread's. */
    int64_t refund_ns = MIN(sampler->overcharged_ns, period_ns / 2);
    sampler->overcharged_ns -= refund_ns;
    refund_ns = MIN(refund_ns + account->prepaid_ns, period_ns);
    account->prepaid_ns = 0;
    sampler->tick.sampled_since_ns += period_ns;
    account_take(account, interrupt, FORMAT_STATE_USER, period_ns - refund_ns);
    perf_clock_collect(sampler, interrupt->now_ns);
}

static enum clock_outcome on_tick(struct cpu_sampler *sampler, const struct interrupt *interrupt) {
    struct cpu_account *account = &sampler->account;
    int64_t period_ns = clock_period_ns(sampler);
    int64_t interval_ns = MAX(timer_interval_ns(sampler), account_tick_ns);
    enum format_state state = tick_examine(&sampler->tick, account, interrupt, interval_ns);
    sampler->silent_ticks = state == FORMAT_STATE_USER ? sampler->silent_ticks + 1 : 0;
    if (sampler->silent_ticks == SILENT_TICKS_TO_REOPEN) {
        account_take(account, interrupt, state, MAX(0, account_debt_ns(account)));
        return CLOCK_RESTART;
    }
    if (state == FORMAT_STATE_USER && ++sampler->user_tick_count % USER_TICKS_A_CHECK != 0)
        return CLOCK_DONE;
    /* On average half a period of user time is still to be charged by the next overflow. */
    int64_t debt_ns = account_debt_ns(account) - period_ns / 2;
    sampler->overcharged_ns = debt_ns < -2 * period_ns ? -debt_ns - period_ns : 0;
    if (debt_ns > (state == FORMAT_STATE_KERNEL ? 0 : MAX_DEBT_INTERVALS * interval_ns))
        account_take(account, interrupt, state, debt_ns);
    return CLOCK_DONE;
}

static enum clock_outcome on_signal(struct cpu_sampler *sampler,
                                    const struct interrupt *interrupt) {
    if (interrupt_is_for(interrupt, &sampler->base, CAUSE_CPU_TIMER))
        return on_tick(sampler, interrupt);
    if (interrupt_is_for(interrupt, &sampler->base, CAUSE_PERF)) {
        sampler->silent_ticks = 0;
        if (!sampler->has_sampled)
            return on_first_overflow(sampler, interrupt);
        on_overflow(sampler, interrupt);
    }
    return CLOCK_DONE;
}

const struct cpu_clock perf_clock = {FORMAT_CLOCK_PERF, start, on_signal};
