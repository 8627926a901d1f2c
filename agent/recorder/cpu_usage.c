#include "agent/recorder/cpu_usage.h"

static struct {
    int64_t first_thread_ns;
    _Atomic int64_t recorded_ns; /* on the process's CPU clock */
} usage;

void cpu_usage_begin_process(int64_t first_thread_ns, int64_t process_ns) {
    usage.first_thread_ns = first_thread_ns;
    usage.recorded_ns = MIN(process_ns, sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

void cpu_usage_begin_track(struct track *track, int64_t cpu_ns) {
    track->reported_ns = MIN(track->identity.serial == 1 ? usage.first_thread_ns : 0, cpu_ns);
}

void cpu_usage_skip_process(void) {
    usage.recorded_ns = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t cpu_usage_unreported_ns(const struct track *track) {
    return MAX(0, track_cpu_ns(track) - track->reported_ns);
}

uint64_t cpu_usage_take(struct track *track) {
    int64_t used_ns = cpu_usage_unreported_ns(track);
    track->reported_ns += used_ns;
    track->last_cpu_ns = track->reported_ns;
    usage.recorded_ns += used_ns;
    return (uint64_t)used_ns;
}

uint64_t cpu_usage_take_rest(int64_t process_ns) {
    int64_t rest_ns = MAX(0, process_ns - usage.recorded_ns);
    usage.recorded_ns += rest_ns;
    return (uint64_t)rest_ns;
}

int64_t cpu_usage_recorded_ns(void) {
    return usage.recorded_ns;
}
