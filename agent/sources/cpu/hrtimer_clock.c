/* CPU time at the full rate without perf: the instants of a real-time grid that find the thread
 * running. */
#include <sys/resource.h>

#include "agent/sources/cpu/clock.h"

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
    hrtimer->due_ns += finding->away_ns - finding->due_time;
    finding->on_cpu_ns = hrtimer_take_due_time(hrtimer, now_ns);
    hrtimer_move(hrtimer, hrtimer->due_ns);
}

static enum clock_outcome on_signal(struct cpu_sampler *sampler,
                                    const struct interrupt *interrupt) {
    if (!hrtimer_has_fired(&sampler->hrtimer, interrupt))
        return CLOCK_DONE;
    struct hrtimer_finding finding = hrtimer_examine(&sampler->hrtimer, interrupt);
    skip_preemption(sampler, interrupt->now_ns, &finding);
    hrtimer_follow(&sampler->hrtimer, &finding);
    if (finding.on_cpu_ns == 0)
        return CLOCK_DONE;
    struct cpu_account *account = &sampler->account;
    int64_t period_ns = clock_period_ns(sampler);
    int64_t debt_ns = finding.cpu_ns - account->charged_ns;
    /* The usual weight needs no bytes, and samples and debt even out within a few periods. */
    bool is_usual = debt_ns > -period_ns && debt_ns < finding.on_cpu_ns + 3 * period_ns;
    if (!sampler->has_sampled && debt_ns < period_ns)
        account_take_first(account, interrupt, finding.state, finding.cpu_ns);
    else
        account_take(account, interrupt, finding.state,
                     is_usual ? finding.on_cpu_ns : MAX(debt_ns, 0));
    sampler->has_sampled = true;
    return CLOCK_DONE;
}

const struct cpu_clock hrtimer_clock = {FORMAT_CLOCK_HRTIMER, start, on_signal};
