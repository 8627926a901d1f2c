#include "agent/sources/hrtimer.h"

#include "agent/base/installed.h"

enum { SLEEPS_BEFORE_BACKING_OFF = 4, DOUBLINGS_A_SLEEP = 3, MAX_DOUBLINGS = 15 };

/* A thread that has used no more than this since its last signal has only handled that. */
#define STILL_ASLEEP_NS (100 * NS_PER_US)

/* A sleeper may move on unseen, so it is looked at as often as a third of a percent of a core
 * allows. */
#define REST_FOR_EACH_THREAD_NS (8 * NS_PER_MS)

long hrtimer_start(struct hrtimer *hrtimer, struct sampler *sampler) {
    hrtimer->sampler = sampler;
    hrtimer->period_ns = (int64_t)settings_period_ns(&sampler->event->settings);
    hrtimer->sleeps = 0;
    hrtimer->last_signal_ns = sys_monotonic_ns();
    hrtimer->last_cpu_ns = sys_thread_cpu_ns(sampler->host->tid);
    hrtimer->due_ns = hrtimer->last_signal_ns + timer_random_start(hrtimer->period_ns);
    sampler->stream->clock = FORMAT_CLOCK_HRTIMER;
    sampler->stream->period = (uint64_t)hrtimer->period_ns;
    return timer_start(&hrtimer->timer, sampler->host->tid,
                       (struct signal_origin){CAUSE_HRTIMER, sampler->event->id}, hrtimer->due_ns,
                       hrtimer->period_ns);
}

void hrtimer_remove(struct hrtimer *hrtimer) {
    timer_remove(&hrtimer->timer);
    timer_remove(&hrtimer->wake_up_timer);
    hrtimer->sleeps = 0;
}

/* At the end of a wait, the signal that catches up may have merged with another event's. */
bool hrtimer_has_fired(const struct hrtimer *hrtimer, const struct interrupt *interrupt) {
    const struct sampler *sampler = hrtimer->sampler;
    return timer_exists(&hrtimer->timer) &&
           (interrupt_is_for(interrupt, sampler, CAUSE_HRTIMER) ||
            interrupt_is_for(interrupt, sampler, CAUSE_CPU_TIMER) ||
            interrupt->origin.cause == CAUSE_CATCH_UP || sampler->host->wait.is_ending);
}

/* A signal can still arrive just after the timer was suspended, and must leave it so. */
void hrtimer_move(struct hrtimer *hrtimer, int64_t instant_ns) {
    if (!hrtimer->is_suspended)
        timer_restart_at(&hrtimer->timer, instant_ns, hrtimer->period_ns);
}

int64_t hrtimer_take_due_time(struct hrtimer *hrtimer, int64_t now_ns) {
    now_ns = MIN(now_ns, recording.end_ns);
    if (now_ns < hrtimer->due_ns)
        return 0;
    int64_t due_time = ((now_ns - hrtimer->due_ns) / hrtimer->period_ns + 1) * hrtimer->period_ns;
    hrtimer->due_ns += due_time;
    return due_time;
}

bool hrtimer_is_backed_off(const struct hrtimer *hrtimer) {
    return hrtimer->sleeps >= SLEEPS_BEFORE_BACKING_OFF;
}

static void note_sleep(struct hrtimer *hrtimer, bool has_run) {
    bool was_backed_off = hrtimer_is_backed_off(hrtimer);
    hrtimer->sleeps = has_run ? 1 : hrtimer->sleeps + 1;
    if (!hrtimer_is_backed_off(hrtimer)) {
        if (was_backed_off)
            hrtimer_move(hrtimer, hrtimer->due_ns);
        return;
    }
    unsigned doublings =
        MIN(DOUBLINGS_A_SLEEP * (hrtimer->sleeps - SLEEPS_BEFORE_BACKING_OFF + 1), MAX_DOUBLINGS);
    int64_t rest_ns =
        MIN(hrtimer->period_ns << doublings, (int64_t)track_count * REST_FOR_EACH_THREAD_NS);
    hrtimer_move(hrtimer, hrtimer->due_ns + rest_ns);
    const struct sampler *sampler = hrtimer->sampler;
    timer_start(&hrtimer->wake_up_timer, sampler->host->tid,
                (struct signal_origin){CAUSE_CPU_TIMER, sampler->event->id}, 2 * STILL_ASLEEP_NS,
                0);
}

static void note_running(struct hrtimer *hrtimer) {
    if (hrtimer_is_backed_off(hrtimer))
        hrtimer_move(hrtimer, hrtimer->due_ns);
    hrtimer->sleeps = 0;
}

/* Rounded at random to whole periods, so that one instant makes one sample. */
static int64_t share_of(const struct hrtimer *hrtimer, int64_t time, int64_t part, int64_t whole) {
    const int64_t precision = 1024;
    int64_t share = time / precision * MIN(precision, part * precision / MAX(whole, 1));
    int64_t period = hrtimer->period_ns;
    return MIN(time, (share + timer_random_start(period)) / period * period);
}

struct hrtimer_finding hrtimer_examine(struct hrtimer *hrtimer, const struct interrupt *interrupt) {
    enum arch_position position = sys_position_of(interrupt->context);
    struct hrtimer_finding finding = {
        .due_time = hrtimer_take_due_time(hrtimer, interrupt->now_ns),
        .cpu_ns = sys_thread_cpu_ns(hrtimer->sampler->host->tid),
        .state = position != ARCH_IN_USER_CODE ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER,
    };
    finding.used_ns = finding.cpu_ns - hrtimer->last_cpu_ns;
    finding.away_ns = interrupt->now_ns - hrtimer->last_signal_ns - finding.used_ns;
    hrtimer->last_cpu_ns = finding.cpu_ns;
    hrtimer->last_signal_ns = interrupt->now_ns;
    if (hrtimer->sampler->host->wait.is_ending) {
        finding.on_cpu_ns =
            share_of(hrtimer, finding.due_time, finding.cpu_ns - hrtimer->wait_start_cpu_ns,
                     interrupt->now_ns - hrtimer->wait_start_ns);
    } else if (position == ARCH_IN_INTERRUPTED_CALL || position == ARCH_IN_RESTARTED_CALL) {
        finding.is_asleep = true;
    } else if (finding.due_time <= hrtimer->period_ns ||
               finding.away_ns < HRTIMER_SHORTEST_PREEMPTION_NS) {
        finding.on_cpu_ns = finding.due_time;
    } else {
        /* The thread waited for a CPU. What it used of a period before that met no instant. */
        finding.on_cpu_ns =
            MIN(finding.due_time, finding.used_ns / hrtimer->period_ns * hrtimer->period_ns);
    }
    /* A wait in a handler that ends a long wait knows only its own short span. */
    int64_t period = hrtimer->period_ns;
    finding.on_cpu_ns = MIN(finding.on_cpu_ns, (finding.used_ns / period + 1) * period);
    return finding;
}

void hrtimer_follow(struct hrtimer *hrtimer, const struct hrtimer_finding *finding) {
    if (finding->is_asleep)
        note_sleep(hrtimer, finding->used_ns > STILL_ASLEEP_NS);
    else
        note_running(hrtimer);
}

void hrtimer_before_wait(struct hrtimer *hrtimer, const struct host_thread *host,
                         bool stops_timers) {
    /* This ends the back-off from an earlier sleep. */
    if (hrtimer_is_backed_off(hrtimer) && agent_tracks_process())
        own_signal_send(host, CAUSE_CATCH_UP);
    if (stops_timers) {
        hrtimer->is_suspended = true;
        timer_stop(&hrtimer->timer);
    }
    hrtimer->wait_start_ns = sys_monotonic_ns();
    hrtimer->wait_start_cpu_ns = sys_thread_cpu_ns(host->tid);
}

void hrtimer_after_wait(struct hrtimer *hrtimer, const struct host_thread *host,
                        bool restarts_timers) {
    if (!restarts_timers)
        return;
    hrtimer->is_suspended = false;
    /* The timer's own signal would come a little late, when the thread has left the wrapper. */
    if (timer_exists(&hrtimer->timer) && sys_monotonic_ns() >= hrtimer->due_ns)
        own_signal_send(host, CAUSE_CATCH_UP);
    hrtimer_move(hrtimer, hrtimer->due_ns);
}
