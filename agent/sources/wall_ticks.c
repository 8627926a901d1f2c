#include "agent/sources/wall_ticks.h"

#include "agent/base/notes.h"
#include "agent/recorder/recorder.h"

/* More CPU time between two signals means that the thread had them blocked. */
enum { MOST_STEPS_A_SAMPLE = 8 };

long wall_ticks_start(struct wall_ticks *ticks, struct sampler *sampler, int64_t tick_ns) {
    int64_t period_ns = (int64_t)sampler_period_ns(sampler);
    ticks->last_cpu_ns = sys_thread_cpu_ns(sampler->host->tid);
    ticks->covered_until_ns = ticks->last_seen_ns = sys_monotonic_ns();
    sampler->stream->clock = FORMAT_CLOCK_TIMER;
    sampler->stream->period = (uint64_t)MAX(period_ns, tick_ns);
    NOTE_WARNING("The time that some threads spent off the CPU is [unsampled]. They come from "
                 "clone, from libc itself, or from a library loaded with RTLD_DEEPBIND or dlmopen, "
                 "and a signal could end their sleeps early.");
    return timer_start(&ticks->timer, sampler->host->tid,
                       (struct signal_origin){CAUSE_CPU_TIMER, sampler->event->id},
                       timer_random_start(period_ns), period_ns);
}

void wall_ticks_on_signal(struct wall_ticks *ticks, struct sampler *sampler,
                          const struct interrupt *interrupt) {
    if (!interrupt_is_for(interrupt, sampler, CAUSE_CPU_TIMER))
        return;
    int64_t cpu_ns = sys_thread_cpu_ns(sampler->host->tid);
    int64_t weight_ns =
        MIN(cpu_ns - ticks->last_cpu_ns, MOST_STEPS_A_SAMPLE * (int64_t)sampler->stream->period);
    ticks->last_cpu_ns = cpu_ns;
    ticks->last_seen_ns = interrupt->now_ns;
    ticks->covered_until_ns += weight_ns;
    bool is_in_kernel = sys_position_of(interrupt->context) != ARCH_IN_USER_CODE;
    recorder_take(sampler->stream, interrupt->context,
                  &(struct measure){interrupt->now_ns,
                                    is_in_kernel ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER,
                                    .weight = (uint64_t)weight_ns});
}

void wall_ticks_collect(struct wall_ticks *ticks, struct sampler *sampler, int64_t now_ns,
                        bool is_last) {
    int64_t cpu_ns = sampler->stream->track->is_gone ? -1 : sys_thread_cpu_ns(sampler->host->tid);
    if (cpu_ns >= 0)
        ticks->last_seen_ns = now_ns;
    int64_t for_next_sample_ns = is_last ? 0 : MAX(0, cpu_ns - ticks->last_cpu_ns);
    int64_t rest_ns = MAX(0, MIN(ticks->last_seen_ns, recording.end_ns) - ticks->covered_until_ns -
                                 for_next_sample_ns);
    ticks->covered_until_ns += rest_ns;
    sampler->stream->unsampled += (uint64_t)rest_ns;
}
