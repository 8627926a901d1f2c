#include "agent/recorder/budget.h"

#include "agent/base/notes.h"

enum { HANDLER_SHARE_DIVISOR = 10 };

/* A handler that seems to take longer may have been preempted, which reading a CPU clock invites.
 * It is charged no more than this, and the next run is timed on the thread's CPU clock. */
#define DOUBTFUL_COST_NS (50 * NS_PER_US)

static bool is_skipping(struct track *track) {
    FOR_EACH_STREAM(stream, track) {
        if (stream->postponed > 0)
            return true;
    }
    return false;
}

int64_t budget_start_timing(const struct track *track, int64_t now_ns) {
    return track->budget.uses_cpu_clock ? sys_thread_cpu_ns(track->identity.tid) : now_ns;
}

int64_t budget_stop_timing(struct track *track, int64_t start_ns) {
    bool is_exact = track->budget.uses_cpu_clock;
    int64_t end_ns = is_exact ? sys_thread_cpu_ns(track->identity.tid) : sys_monotonic_ns();
    int64_t cost_ns = end_ns - start_ns;
    if (!is_skipping(track)) /* a skipped sample says nothing of the next one's cost */
        track->budget.uses_cpu_clock = cost_ns > DOUBTFUL_COST_NS;
    return is_exact ? cost_ns : MIN(cost_ns, DOUBTFUL_COST_NS);
}

/* With a clock that fires at each period of running, the rest was spent off the CPU. */
static int64_t running_time_since_last_signal(struct track *track, int64_t signal_ns) {
    int64_t passed_ns = signal_ns - track->budget.last_signal_ns;
    FOR_EACH_STREAM(stream, track) {
        if (recording_measures_time(stream->event) && stream->period > 0)
            passed_ns = MIN(passed_ns, (int64_t)stream->period);
    }
    return passed_ns;
}

void budget_charge(struct track *track, int64_t signal_ns, int64_t cost_ns) {
    static atomic_bool has_lowered_rate;
    struct budget *budget = &track->budget;
    int64_t earned_ns = running_time_since_last_signal(track, signal_ns) / HANDLER_SHARE_DIVISOR;
    budget->credit_ns = MIN(0, budget->credit_ns + earned_ns) -
                        MIN(cost_ns, BUDGET_BURST_NS / 2); /* one slow write is no pattern */
    budget->last_signal_ns = signal_ns;
    track->handler_ns += (uint64_t)cost_ns;
    if (is_skipping(track) && !atomic_exchange(&has_lowered_rate, true))
        NOTE_WARNING("The rate was lowered at times, as taking samples cost more than 10% of a "
                     "thread's time (very deep stacks at a high rate). Totals are still right. A "
                     "lower -F avoids it.");
}
