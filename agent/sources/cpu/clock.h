/* The clocks that can drive the CPU source. Each makes a thread's signals happen, and says what
 * they weigh. The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_CPU_CLOCK_H
#define XAGENT_AGENT_SOURCES_CPU_CLOCK_H

#include "agent/sources/cpu/lockstep.h"
#include "agent/sources/cpu/tick.h"
#include "agent/sources/hrtimer.h"
#include "agent/sources/perf_samples.h"

struct cpu_clock;

struct cpu_sampler {
    struct sampler base;
    const struct cpu_clock *clock; /* NULL while it has none */
    bool has_sampled;
    bool is_on_stand_in; /* the timer clock, until the thread has shown that it will live */
    struct cpu_account account;

    /* Each clock uses one or two of these. */
    struct tick tick;
    struct perf_samples perf;
    struct hrtimer hrtimer;

    /* The perf clock's. */
    int64_t armed_ns;
    int64_t overcharged_ns;
    unsigned user_tick_count;
    unsigned silent_ticks; /* in user code, in a row, with no overflow between them */
    /* The timer clock's. */
    struct lockstep lockstep;
    /* The hrtimer clock's. */
    long voluntary_switches;
    bool was_woken; /* by a signal, since its last sample */
};

enum clock_outcome {
    CLOCK_DONE,
    CLOCK_HAS_MORE, /* call again after a drain */
    CLOCK_RESTART,  /* the thread should get the process's clock anew */
};

struct cpu_clock {
    enum format_clock kind;
    /* The stream has the period that was asked for, and the clock may change it. 0 or -errno. */
    long (*start)(struct cpu_sampler *sampler);
    /* For each of the agent's signals: takes the samples that it stands for. */
    enum clock_outcome (*on_signal)(struct cpu_sampler *sampler, const struct interrupt *interrupt);
};

extern const struct cpu_clock perf_clock;
extern const struct cpu_clock kernel_clock;
extern const struct cpu_clock timer_clock;
extern const struct cpu_clock hrtimer_clock;

/* Records the system time of a thread that has the perf clock, but no timer beside it. */
void perf_clock_collect(struct cpu_sampler *sampler, int64_t now_ns);

static inline int64_t clock_period_ns(const struct cpu_sampler *sampler) {
    return (int64_t)sampler->base.stream->period;
}

#endif
