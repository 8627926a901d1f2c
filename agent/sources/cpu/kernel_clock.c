/* The clock for --kernel: perf's task clock in the kernel too, with the kernel's own frames. */
#include "agent/sources/cpu/clock.h"

static long start(struct cpu_sampler *sampler) {
    return perf_samples_open(&sampler->perf, &sampler->base);
}

/* Whole periods, so that the usual weight needs no bytes; the rest is carried. */
static uint64_t weigh(struct sampler *base, size_t ring, const struct perf_sample *sample) {
    (void)ring;
    struct cpu_sampler *sampler = (struct cpu_sampler *)base;
    int64_t period_ns = clock_period_ns(sampler);
    int64_t time_ns = MIN((int64_t)sample->events, account_debt_ns(&sampler->account));
    int64_t weight_ns = MAX((time_ns + period_ns / 2) / period_ns, 0) * period_ns;
    sampler->account.charged_ns += weight_ns;
    return (uint64_t)weight_ns;
}

static enum clock_outcome on_signal(struct cpu_sampler *sampler,
                                    const struct interrupt *interrupt) {
    if (perf_samples_read(&sampler->perf, &sampler->base, interrupt, weigh))
        return CLOCK_HAS_MORE;
    return perf_samples_are_silent(&sampler->perf) ? CLOCK_RESTART : CLOCK_DONE;
}

const struct cpu_clock kernel_clock = {FORMAT_CLOCK_PERF, start, on_signal};
