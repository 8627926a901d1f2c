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

static enum clock_outcome on_signal(struct cpu_sampler *sampler,
                                    const struct interrupt *interrupt) {
    if (!interrupt_is_for(interrupt, &sampler->base, CAUSE_CPU_TIMER))
        return CLOCK_DONE;
    struct cpu_account *account = &sampler->account;
    int64_t step_ns = clock_period_ns(sampler);
    enum format_state state = tick_examine(&sampler->tick, account, interrupt, step_ns);
    int64_t cpu_ns = sys_thread_cpu_ns(sampler->base.host->tid);
    int64_t debt_ns = MAX(0, cpu_ns - account->charged_ns);
    bool is_usual = MAX(debt_ns - step_ns, step_ns - debt_ns) <= step_ns / ROUNDING_DIVISOR;
    if (!sampler->has_sampled && debt_ns < step_ns)
        account_take_first(account, interrupt, state, cpu_ns);
    else
        account_take(account, interrupt, state, is_usual ? step_ns : debt_ns);
    sampler->has_sampled = true;
    lockstep_on_tick(&sampler->lockstep, account, interrupt->now_ns, cpu_ns);

    /* A thread that was expected to end within a period may have outlived that. */
    bool is_stand_in =
        sampler->base.event->description.clock != FORMAT_CLOCK_TIMER && !sampler->has_fallen_back;
    return is_stand_in && cpu_ns >= step_ns ? CLOCK_RESTART : CLOCK_DONE;
}

const struct cpu_clock timer_clock = {FORMAT_CLOCK_TIMER, start, on_signal};
