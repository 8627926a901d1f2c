/* The clock that needs no permission: a timer on the thread's CPU time. It fires only on the
 * kernel's tick, so each sample weighs the time that really passed. */
#include "agent/sources/cpu/clock.h"

/* A step this close to the usual one is written as that, which saves its bytes. The difference is
 * carried to the next sample. */
enum { ROUNDING_DIVISOR = 8 };

static long start(struct cpu_sampler *sampler) {
    int64_t period_ns = clock_period_ns(sampler);
    sampler->base.stream->period = (uint64_t)MAX(period_ns, account_tick_ns);
    lockstep_start(&sampler->lockstep, &sampler->account);
    /* The first tick comes at a random moment anyway. */
    int64_t first_ns = period_ns > account_tick_ns ? timer_random_start(period_ns) : NS_PER_US;
    return tick_start(&sampler->tick, &sampler->base, first_ns, period_ns);
}

/* The stand-in ends at the first tick after a whole step, which comes at a random point of the
 * second step. Perf samples the rest of that step, so the later the tick, the less it stands for:
 * with a whole step's weight, the second step would count for more than the first. */
static int64_t last_weight_ns(const struct cpu_sampler *sampler, int64_t late_ns) {
    int64_t perf_period_ns = (int64_t)sampler_period_ns(&sampler->base);
    return clock_period_ns(sampler) - (late_ns - late_ns % perf_period_ns);
}

static enum clock_outcome on_signal(struct cpu_sampler *sampler,
                                    const struct interrupt *interrupt) {
    if (!interrupt_is_for(interrupt, &sampler->base, CAUSE_CPU_TIMER))
        return CLOCK_DONE;
    struct cpu_account *account = &sampler->account;
    int64_t step_ns = clock_period_ns(sampler);
    enum format_state state = tick_examine(&sampler->tick, account, interrupt, step_ns);
    int64_t cpu_ns = sys_thread_cpu_ns(sampler->base.host->tid);
    int64_t late_ns = cpu_ns - sampler->lockstep.start_cpu_ns - step_ns;
    bool is_last = sampler->is_on_stand_in && late_ns >= 0;
    int64_t debt_ns = MAX(0, cpu_ns - account->charged_ns);
    bool is_usual = MAX(debt_ns - step_ns, step_ns - debt_ns) <= step_ns / ROUNDING_DIVISOR;
    if (is_last && late_ns < step_ns) {
        account_take_last(account, interrupt, state, last_weight_ns(sampler, late_ns));
    } else if (sampler->has_sampled || debt_ns >= step_ns) {
        account_take(account, interrupt, state, is_usual ? step_ns : debt_ns);
    } else {
        account_take_first(account, interrupt, state, cpu_ns);
        if (sampler->is_on_stand_in)
            account_add_surplus_to_first(account);
    }
    sampler->has_sampled = true;
    lockstep_on_tick(&sampler->lockstep, account, interrupt->now_ns, cpu_ns);
    return is_last ? CLOCK_RESTART : CLOCK_DONE;
}

const struct cpu_clock timer_clock = {FORMAT_CLOCK_TIMER, start, on_signal};
