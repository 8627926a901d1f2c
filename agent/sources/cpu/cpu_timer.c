/* The clock that needs no permission: a timer on the thread's CPU time. It fires only on the
 * kernel's tick, so each sample weighs the time that really passed. */
#include "agent/recorder/sampler.h"
#include "agent/sources/timer.h"
#include "agent/thread.h"

/* A step this close to the usual one is written as that, which saves its bytes. The difference is
 * carried to the next sample. */
enum { ROUNDING_DIVISOR = 8 };

static long arm(struct thread *thread) {
    int64_t period_ns = (int64_t)thread->identity.period;
    thread->identity.period = (uint64_t)MAX(period_ns, clock_tick_ns());
    /* The first tick comes at a random moment anyway. */
    int64_t first_ns = period_ns > clock_tick_ns() ? timer_random_start(period_ns) : NS_PER_US;
    return timer_start_cpu(thread, first_ns, period_ns);
}

static void weigh(const struct visit *visit) {
    struct thread *thread = visit->thread;
    if (visit->source != SOURCE_CPU_TIMER)
        return;
    int64_t step_ns = (int64_t)thread->identity.period;
    bool is_in_kernel = timer_tick_was_in_kernel(visit, step_ns);
    int64_t cpu_ns = sys_thread_cpu_ns(thread->identity.tid);
    int64_t weight = MAX(0, cpu_ns - thread->ledger.charged_ns);
    if (!thread->clock.has_sampled && weight < step_ns) {
        weight = (int64_t)ledger_charge_first(thread, cpu_ns, step_ns);
    } else {
        if (MAX(weight - step_ns, step_ns - weight) <= step_ns / ROUNDING_DIVISOR)
            weight = step_ns;
        thread->ledger.charged_ns += weight;
    }
    thread->clock.has_sampled = true;
    sampler_take(visit, is_in_kernel ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER, (uint64_t)weight);

    /* A thread that was expected to end within a period has outlived that. */
    if (clock_of_process() != &clock_cpu_timer && !thread->clock.has_fallen_back &&
        cpu_ns >= step_ns)
        clock_switch(thread, clock_of_process());
}

const struct clock_driver clock_cpu_timer = {
    .kind = FORMAT_CLOCK_TIMER,
    .arm = arm,
    .weigh = weigh,
};
