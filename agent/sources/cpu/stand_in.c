#include "agent/sources/cpu/stand_in.h"

#include <sys/resource.h>

#include "agent/sources/cpu/tick_fairness.h"

/* Who asks for a higher rate than this wants short threads in detail too. */
#define SHORTEST_PERIOD_NS NS_PER_MS

enum { STEPS_OF_A_SHORT_LIFE = 2 };

bool stand_in_is_allowed(const struct event_settings *settings) {
    return settings->clock != FORMAT_CLOCK_PERF &&
           (int64_t)settings_period_ns(settings) >= SHORTEST_PERIOD_NS;
}

static bool speaks_for_siblings(const struct sampler *sampler) {
    return sampler->event->can_start_on_timer && sampler->stream->track->start_routine != NULL &&
           !sampler->host->is_adopted;
}

void stand_in_note_start(const struct sampler *sampler) {
    if (speaks_for_siblings(sampler))
        tick_fairness_add_start(sys_monotonic_ns(), account_tick_ns);
}

void stand_in_note_end(const struct sampler *sampler) {
    struct rusage usage = {0};
    if (speaks_for_siblings(sampler))
        tick_fairness_add_end(SYS(SYS_getrusage, RUSAGE_THREAD, &usage) != 0 ||
                              usage.ru_nivcsw > 0);
}

bool stand_in_is_wanted(const struct cpu_sampler *sampler) {
    if (perf_event_is_deferred && atomic_exchange(&perf_event_is_deferred, false))
        return true;
    /* Perf would cost such a thread about as much as its work, however the ticks fall. */
    if (account_expects_life_within_period(&sampler->account))
        return true;
    return sampler->base.event->can_start_on_timer && tick_is_fair() &&
           account_expected_life_ns(&sampler->account) < STEPS_OF_A_SHORT_LIFE * account_tick_ns;
}

void stand_in_enter(struct cpu_sampler *sampler) {
    sampler->is_on_stand_in = true;
    sampler->base.host->review_ns =
        sys_monotonic_ns() + STEPS_OF_A_SHORT_LIFE * clock_period_ns(sampler);
}

void stand_in_leave(struct cpu_sampler *sampler) {
    sampler->is_on_stand_in = false;
    sampler->base.host->review_ns = 0;
}

bool stand_in_is_outlived(struct cpu_sampler *sampler) {
    struct host_thread *host = sampler->base.host;
    int64_t used_ns = sys_thread_cpu_ns(host->tid) - sampler->lockstep.start_cpu_ns;
    int64_t left_ns = STEPS_OF_A_SHORT_LIFE * clock_period_ns(sampler) - used_ns;
    if (left_ns > 0)
        host->review_ns = sys_monotonic_ns() + MAX(left_ns, account_tick_ns);
    return left_ns <= 0;
}
