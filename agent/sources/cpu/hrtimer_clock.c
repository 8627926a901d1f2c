/* CPU time at the full rate without perf: the instants of a real-time grid that find the thread
 * running. */
#include <sys/resource.h>

#include "agent/sources/cpu/clock.h"

/* Samples keep their usual weight, which needs no bytes and keeps shares true, while they are this
 * far ahead of the thread's CPU clock or behind it. A thread that ends cannot give back what it was
 * ahead, so that stays a small part of its time. */
enum { LEEWAY_DIVISOR = 64, PERIODS_BEHIND = 3 };
#define MAX_LEEWAY_NS (8 * NS_PER_MS)

static long start(struct cpu_sampler *sampler) {
    return hrtimer_start(&sampler->hrtimer, &sampler->base);
}

/* Whether the thread has given up the CPU of its own accord since this was last asked. */
static bool has_slept(struct cpu_sampler *sampler) {
    struct rusage usage = {.ru_nvcsw = sampler->voluntary_switches + 1};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    bool has_switched = usage.ru_nvcsw != sampler->voluntary_switches;
    sampler->voluntary_switches = usage.ru_nvcsw;
    return has_switched;
}

/* Threads are preempted in some places more than in others, so where one resumes is no fair sample.
 * The grid moves on by the time that the thread waited for a CPU, as if its clock had stood still.
 */
static void skip_preemption(struct cpu_sampler *sampler, int64_t now_ns,
                            struct hrtimer_finding *finding) {
    struct hrtimer *hrtimer = &sampler->hrtimer;
    if (finding->is_asleep || finding->away_ns < HRTIMER_SHORTEST_PREEMPTION_NS ||
        has_slept(sampler))
        return;
    grid_postpone(&hrtimer->grid, finding->on_cpu_ns + finding->off_cpu_ns, finding->away_ns);
    finding->on_cpu_ns = hrtimer_take_due_time(hrtimer, now_ns);
}

/* Each tick weighs the same. Debt that they leave is the cost of waking the thread in its sleep,
 * and belongs to none of its functions. */
static void take_on_tick(struct cpu_sampler *sampler, const struct interrupt *interrupt,
                         const struct hrtimer_finding *finding) {
    struct cpu_account *account = &sampler->account;
    int64_t step_ns = MAX(account_tick_ns, hrtimer_cpu_interval_ns(&sampler->hrtimer));
    int64_t debt_ns = MAX(0, finding->cpu_ns - account->charged_ns);
    account_take(account, interrupt, finding->state, MIN(debt_ns, step_ns));
    account_write_off(account, MAX(0, debt_ns - HRTIMER_TICKS_BEHIND * step_ns));
}

static void take_on_grid(struct cpu_sampler *sampler, const struct interrupt *interrupt,
                         const struct hrtimer_finding *finding) {
    struct cpu_account *account = &sampler->account;
    int64_t period_ns = clock_period_ns(sampler);
    int64_t debt_ns = finding->cpu_ns - account->charged_ns;
    int64_t leeway_ns = MIN(finding->cpu_ns / LEEWAY_DIVISOR, MAX_LEEWAY_NS);
    if (sampler->was_woken) {
        /* Waking the thread in its sleep cost CPU time, which is not that of what runs next. */
        int64_t excess_ns = MAX(0, debt_ns - leeway_ns - finding->on_cpu_ns - period_ns);
        account_write_off(account, excess_ns);
        debt_ns -= excess_ns;
        sampler->was_woken = false;
    }
    bool is_ahead = debt_ns + leeway_ns < finding->on_cpu_ns;
    bool is_behind = debt_ns - leeway_ns > finding->on_cpu_ns + PERIODS_BEHIND * period_ns;
    if (is_ahead && finding->on_cpu_ns == period_ns)
        account_take_first(account, interrupt, finding->state, finding->cpu_ns);
    else
        account_take(account, interrupt, finding->state,
                     is_ahead || is_behind ? MAX(debt_ns, 0) : finding->on_cpu_ns);
}

static enum clock_outcome on_signal(struct cpu_sampler *sampler,
                                    const struct interrupt *interrupt) {
    struct hrtimer *hrtimer = &sampler->hrtimer;
    if (!hrtimer_has_fired(hrtimer, interrupt))
        return CLOCK_DONE;
    struct hrtimer_finding finding = hrtimer_examine(hrtimer, interrupt);
    sampler->was_woken |= finding.is_asleep;
    if (!hrtimer->is_on_ticks)
        skip_preemption(sampler, interrupt->now_ns, &finding);
    if (finding.is_tick)
        take_on_tick(sampler, interrupt, &finding);
    else if (finding.on_cpu_ns > 0)
        take_on_grid(sampler, interrupt, &finding);
    hrtimer_follow(hrtimer, &finding);
    return CLOCK_DONE;
}

const struct cpu_clock hrtimer_clock = {FORMAT_CLOCK_HRTIMER, start, on_signal};
