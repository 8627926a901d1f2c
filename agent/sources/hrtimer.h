/* A timer on the monotonic clock, which fires at the instants of a grid whether or not its thread
 * runs. Wall time is built on it, and so is CPU time at the full rate without perf.
 *
 * In the blocking calls that the agent wraps, the signal is blocked: the thread sleeps undisturbed
 * and gets one signal, still inside the wrapper, when it wakes. Anywhere else the signal wakes it,
 * which costs too much for a thread that mostly sleeps. Its timer backs off, and so would miss the
 * work that follows each wait. Such a thread goes "on ticks": only a CPU timer samples its running,
 * and the grid places its sleeps, until it has run enough to pay for the signals again.
 * The caller holds the track's lock, except around waits. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_HRTIMER_H
#define XAGENT_AGENT_SOURCES_HRTIMER_H

#include "agent/sources/grid.h"
#include "agent/sources/source.h"
#include "agent/sources/timer.h"

/* Less may be the interrupt's own time, which some kernels charge to no thread. */
#define HRTIMER_SHORTEST_PREEMPTION_NS (100 * NS_PER_US)

/* On ticks, so much running may wait for a sample. A kill loses it. */
enum { HRTIMER_TICKS_BEHIND = 4 };

struct hrtimer {
    const struct sampler *sampler;
    struct grid grid;
    struct timer timer;
    int64_t armed_ns; /* it fires then, and at each period after */
    struct timer cpu_timer;
    _Atomic unsigned sleeps; /* signals in a row that found the thread asleep */
    int64_t sleep_credit_ns; /* how long it may sleep on with the timer at the full rate */
    bool is_on_ticks;
    int64_t untaken_cpu_ns;   /* used on ticks, and not yet set against the grid's time */
    int64_t unsampled_cpu_ns; /* set against it, and waiting for a tick */
    volatile bool is_suspended;
    int64_t last_signal_ns;
    int64_t last_cpu_ns;
    int64_t wait_start_ns;
    int64_t wait_start_cpu_ns;
};

/* How a signal found its thread. */
struct hrtimer_finding {
    int64_t off_cpu_ns;      /* wall time to account for, with on_cpu_ns */
    int64_t cpu_ns;          /* the thread's CPU clock */
    int64_t used_ns;         /* of it, since the last signal */
    int64_t writing_ns;      /* the part of that in which the last signal wrote the recording */
    int64_t away_ns;         /* the time off the CPU since the last signal */
    int64_t late_ns;         /* since the first instant that is due */
    int64_t on_cpu_ns;       /* what a sample of the running thread weighs, here */
    enum format_state state; /* of that sample */
    bool is_tick;            /* it is on ticks, and one has found it running */
    bool is_asleep;          /* outside the wrappers */
};

/* Sets the stream's clock and period too. Returns 0 or -errno. */
long hrtimer_start(struct hrtimer *hrtimer, struct sampler *sampler);
void hrtimer_remove(struct hrtimer *hrtimer);

/* Whether the signal is this timer's, or may stand for it. */
bool hrtimer_has_fired(const struct hrtimer *hrtimer, const struct interrupt *interrupt);

/* For each such signal: the first takes the due time, and the second backs off or comes back. */
struct hrtimer_finding hrtimer_examine(struct hrtimer *hrtimer, const struct interrupt *interrupt);
void hrtimer_follow(struct hrtimer *hrtimer, const struct hrtimer_finding *finding);

/* The time that the instants of the grid up to now stand for. Each is taken once. */
int64_t hrtimer_take_due_time(struct hrtimer *hrtimer, int64_t now_ns);

bool hrtimer_is_backed_off(const struct hrtimer *hrtimer);

/* That of the CPU timer. */
int64_t hrtimer_cpu_interval_ns(const struct hrtimer *hrtimer);

/* As a source's before_wait and after_wait. */
void hrtimer_before_wait(struct hrtimer *hrtimer, const struct host_thread *host,
                         bool stops_timers);
void hrtimer_after_wait(struct hrtimer *hrtimer, const struct host_thread *host,
                        bool restarts_timers);

#endif
