#include "agent/recorder/budget.h"

#include "agent/base/notes.h"

enum {
    HANDLER_SHARE_DIVISOR = 10,
    DELIVERY_SHARE_DIVISOR = 2,
    MAX_DOUBLINGS = 10,
    /* A sample that weighs so many periods, and so many walks, pays for its own walk. */
    HEAVY_PERIODS = 4,
    HEAVY_WALKS = 40,
};

#define BURST_NS (5 * NS_PER_MS) /* what may be taken above a share */

/* A handler that seems to take longer may have been preempted, which reading a CPU clock invites.
 * It is charged no more than this, and the next run is timed on the thread's CPU clock. */
#define DOUBTFUL_COST_NS (50 * NS_PER_US)

/* The interrupt, the signal's frame and the return from it, which the handler cannot time. This is
 * what they cost in a virtual machine. */
#define DELIVERY_NS (30 * NS_PER_US)
#define LONG_COUNTING_NS (50 * NS_PER_MS)
/* In a longer gap between two signals, the thread may not have run. */
#define LONGEST_GAP_NS (400 * NS_PER_US)

/* Skipping it would move a whole sleep or a long system call to some other stack. */
static bool is_heavy(const struct stream *stream, uint64_t weight) {
    return recording_measures_time(stream->event) && weight >= HEAVY_PERIODS * stream->period &&
           weight >= HEAVY_WALKS * (uint64_t)stream->track->budget.walk_ns;
}

/* A signal with many records walks again after each drain, and more records come meanwhile. */
static int64_t time_in_further_walks(struct track *track) {
    struct budget *budget = &track->budget;
    if (!budget->has_walked)
        return 0;
    int64_t cpu_ns = sys_thread_cpu_ns(track->identity.tid);
    if (budget->second_walk_ns == 0)
        budget->second_walk_ns = cpu_ns;
    return cpu_ns - budget->second_walk_ns;
}

bool budget_allows_walk(const struct stream *stream, uint64_t weight) {
    static atomic_bool has_skipped;
    int64_t credit_ns = stream->track->budget.credit_ns - time_in_further_walks(stream->track);
    if (credit_ns >= -BURST_NS || is_heavy(stream, weight))
        return true;
    if (!atomic_exchange(&has_skipped, true))
        NOTE_WARNING("The rate was lowered at times, as taking samples cost more than 10% of a "
                     "thread's time (very deep stacks at a high rate). Totals are still right. A "
                     "lower -F avoids it.");
    return false;
}

int64_t budget_start_timing(struct track *track, int64_t now_ns) {
    track->budget.has_walked = false;
    track->budget.second_walk_ns = 0;
    return track->budget.uses_cpu_clock ? sys_thread_cpu_ns(track->identity.tid) : now_ns;
}

int64_t budget_stop_timing(struct track *track, int64_t start_ns) {
    struct budget *budget = &track->budget;
    bool is_exact = budget->uses_cpu_clock;
    int64_t end_ns = is_exact ? sys_thread_cpu_ns(track->identity.tid) : sys_monotonic_ns();
    int64_t passed_ns = end_ns - start_ns;
    int64_t cost_ns = is_exact ? passed_ns : MIN(passed_ns, DOUBTFUL_COST_NS);
    if (budget->has_walked) { /* a skipped sample says nothing of the next one's cost */
        budget->uses_cpu_clock = passed_ns > DOUBTFUL_COST_NS;
        budget->walk_ns = cost_ns;
    }
    return cost_ns;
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

void budget_charge(struct track *track, int64_t signal_ns, int64_t sampling_ns,
                   int64_t writing_ns) {
    struct budget *budget = &track->budget;
    int64_t running_ns = running_time_since_last_signal(track, signal_ns);
    int64_t earned_ns = running_ns / HANDLER_SHARE_DIVISOR;
    /* A sleeper that wakes to write for a crowd of others holds up no work. */
    int64_t rested_ns = signal_ns - budget->last_signal_ns - running_ns;
    int64_t hindrance_ns = MAX(0, writing_ns - rested_ns / HANDLER_SHARE_DIVISOR);
    /* Signals without a walk must leave something for one. */
    int64_t spent_ns = budget->has_walked ? sampling_ns : MIN(sampling_ns, earned_ns / 2);
    spent_ns += MIN(hindrance_ns, BURST_NS / 2); /* one slow write is no pattern */
    budget->credit_ns = MIN(0, budget->credit_ns + earned_ns) - spent_ns;
    budget->last_signal_ns = signal_ns;
    budget->writing_ns = writing_ns;
    budget->has_walked = false;
    budget->second_walk_ns = 0;
    track->handler_ns += (uint64_t)(sampling_ns + writing_ns);
}

bool budget_charge_delivery(struct track *track, int64_t signal_ns, int64_t sampling_ns) {
    struct budget *budget = &track->budget;
    int64_t gap_ns = MIN(signal_ns - budget->last_delivery_ns, LONGEST_GAP_NS);
    budget->last_delivery_ns = signal_ns;
    budget->overload_ns = MAX(0, budget->overload_ns - gap_ns / DELIVERY_SHARE_DIVISOR) +
                          DELIVERY_NS + MIN(sampling_ns, DOUBTFUL_COST_NS);
    if (budget->overload_ns < BURST_NS || budget->doublings == MAX_DOUBLINGS)
        return false;
    budget->overload_ns = 0;
    budget->doublings++;
    NOTE_WARNING("The rate was lowered for some threads, as the signals alone took about half of "
                 "their time. Totals are still right. A lower -F or fewer events avoid it.");
    return true;
}

void budget_watch_counting(struct track *track, int64_t signal_ns) {
    struct budget *budget = &track->budget;
    int64_t earned_ns = (signal_ns - budget->last_counted_ns) / HANDLER_SHARE_DIVISOR;
    budget->last_counted_ns = signal_ns;
    budget->counting_ns = MAX(0, budget->counting_ns - earned_ns) + DELIVERY_NS;
    if (budget->counting_ns < LONG_COUNTING_NS)
        return;
    budget->counting_ns = 0;
    FOR_EACH_STREAM(stream, track) {
        if (recording_measures_time(stream->event))
            NOTE_WARNING(
                "A counter's samples took over a tenth of a thread's time, so the cpu and wall "
                "profiles overstate the code that causes its events. Use a larger --period, or "
                "none.");
    }
}
