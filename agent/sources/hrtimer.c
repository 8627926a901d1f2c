#include "agent/sources/hrtimer.h"

#include "agent/base/installed.h"

enum { SLEEPS_BEFORE_BACKING_OFF = 4, DOUBLINGS_A_SLEEP = 3, MAX_DOUBLINGS = 15 };

/* A thread that has used no more than this since its last signal has only handled that. */
#define STILL_ASLEEP_NS (100 * NS_PER_US)

/* A sleeper may move on unseen, so it is looked at as often as a third of a percent of a core
 * allows. */
#define REST_FOR_EACH_THREAD_NS (8 * NS_PER_MS)

/* A signal costs about a hundredth of the usual period, so these bound the cost of waking a sleeper
 * at a tenth of its CPU time. The deep deficit keeps a thread from changing its clock at each
 * wait. */
enum { SLEEP_EARNED_BY_RUNNING = 10, MAX_CREDIT_PERIODS = 64, MAX_DEFICIT_PERIODS = 320 };

enum { CPU_TIMER_DIVISOR = 4 }; /* of the period, so that the timer is due at any tick */

long hrtimer_start(struct hrtimer *hrtimer, struct sampler *sampler) {
    hrtimer->sampler = sampler;
    int64_t period_ns = (int64_t)sampler_period_ns(sampler);
    hrtimer->sleeps = 0;
    hrtimer->sleep_credit_ns = 0;
    hrtimer->untaken_cpu_ns = 0;
    hrtimer->unsampled_cpu_ns = 0;
    hrtimer->last_signal_ns = sys_monotonic_ns();
    hrtimer->last_cpu_ns = sys_thread_cpu_ns(sampler->host->tid);
    grid_start(&hrtimer->grid, hrtimer->last_signal_ns, period_ns);
    hrtimer->armed_ns = hrtimer->grid.due_ns;
    sampler->stream->clock = FORMAT_CLOCK_HRTIMER;
    sampler->stream->period = (uint64_t)period_ns;
    return timer_start(&hrtimer->timer, sampler->host->tid,
                       (struct signal_origin){CAUSE_HRTIMER, sampler->event->id}, hrtimer->armed_ns,
                       period_ns);
}

void hrtimer_remove(struct hrtimer *hrtimer) {
    timer_remove(&hrtimer->timer);
    timer_remove(&hrtimer->cpu_timer);
    hrtimer->is_on_ticks = false;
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
static void move(struct hrtimer *hrtimer, int64_t instant_ns) {
    hrtimer->armed_ns = instant_ns;
    if (!hrtimer->is_suspended)
        timer_restart_at(&hrtimer->timer, instant_ns, hrtimer->grid.period_ns);
}

int64_t hrtimer_take_due_time(struct hrtimer *hrtimer, int64_t now_ns) {
    return grid_take(&hrtimer->grid, MIN(now_ns, recording.end_ns));
}

bool hrtimer_is_backed_off(const struct hrtimer *hrtimer) {
    return hrtimer->sleeps >= SLEEPS_BEFORE_BACKING_OFF;
}

int64_t hrtimer_cpu_interval_ns(const struct hrtimer *hrtimer) {
    return MAX(2 * STILL_ASLEEP_NS, hrtimer->grid.period_ns / CPU_TIMER_DIVISOR);
}

static void go_on_ticks(struct hrtimer *hrtimer) {
    const struct sampler *sampler = hrtimer->sampler;
    int64_t interval_ns = hrtimer_cpu_interval_ns(hrtimer);
    hrtimer->sleep_credit_ns = -MAX_DEFICIT_PERIODS * hrtimer->grid.period_ns;
    hrtimer->is_on_ticks = timer_start(&hrtimer->cpu_timer, sampler->host->tid,
                                       (struct signal_origin){CAUSE_CPU_TIMER, sampler->event->id},
                                       interval_ns, interval_ns) == 0;
}

static void back_off(struct hrtimer *hrtimer) {
    unsigned steps = MIN(hrtimer->sleeps - SLEEPS_BEFORE_BACKING_OFF + 1, MAX_DOUBLINGS);
    int64_t rest_ns = MIN(hrtimer->grid.period_ns << MIN(DOUBLINGS_A_SLEEP * steps, MAX_DOUBLINGS),
                          (int64_t)track_count * REST_FOR_EACH_THREAD_NS);
    move(hrtimer, hrtimer->grid.due_ns + rest_ns);
    if (!hrtimer->is_on_ticks)
        go_on_ticks(hrtimer);
}

static void keep_to_grid(struct hrtimer *hrtimer) {
    int64_t due_ns = hrtimer->grid.due_ns;
    if (due_ns < hrtimer->armed_ns || (due_ns - hrtimer->armed_ns) % hrtimer->grid.period_ns != 0)
        move(hrtimer, due_ns);
}

/* Whether the thread did more since its last signal than handle that. */
static bool has_run(const struct hrtimer_finding *finding) {
    return !finding->is_asleep || finding->used_ns - finding->writing_ns > STILL_ASLEEP_NS;
}

static void update_credit(struct hrtimer *hrtimer, const struct hrtimer_finding *finding) {
    int64_t credit_ns = hrtimer->sleep_credit_ns;
    if (finding->is_asleep || hrtimer_is_backed_off(hrtimer))
        credit_ns =
            MAX(credit_ns - finding->away_ns, -MAX_DEFICIT_PERIODS * hrtimer->grid.period_ns);
    if (has_run(finding))
        credit_ns += SLEEP_EARNED_BY_RUNNING * finding->used_ns;
    hrtimer->sleep_credit_ns = MIN(credit_ns, MAX_CREDIT_PERIODS * hrtimer->grid.period_ns);
}

/* Rounded at random to whole periods, so that one instant makes one sample. */
static int64_t share_of(const struct hrtimer *hrtimer, int64_t time, int64_t part, int64_t whole) {
    const int64_t precision = 1024;
    int64_t share = time / precision * MIN(precision, part * precision / MAX(whole, 1));
    int64_t period = hrtimer->grid.period_ns;
    return MIN(time, (share + timer_random_start(period)) / period * period);
}

/* Whether a signal is as late as the thread's absence explains. */
static bool met_absence(const struct hrtimer_finding *finding) {
    return finding->late_ns >= HRTIMER_SHORTEST_PREEMPTION_NS &&
           finding->late_ns <= finding->away_ns + HRTIMER_SHORTEST_PREEMPTION_NS;
}

/* The part of the due time in which the grid's instants found the thread running. */
static int64_t running_time(const struct hrtimer *hrtimer, const struct hrtimer_finding *finding,
                            int64_t due_time, int64_t now_ns) {
    int64_t period = hrtimer->grid.period_ns;
    int64_t used_periods_ns = finding->used_ns / period * period;
    if (finding->is_asleep)
        return 0;
    if (hrtimer->sampler->host->wait.is_ending)
        due_time = share_of(hrtimer, due_time, finding->cpu_ns - hrtimer->wait_start_cpu_ns,
                            now_ns - hrtimer->wait_start_ns);
    else if (finding->away_ns >= HRTIMER_SHORTEST_PREEMPTION_NS &&
             (due_time > period || met_absence(finding)))
        /* The thread waited for a CPU. What it used of a period before that met no instant. */
        return MIN(due_time, used_periods_ns);
    /* A wait in a handler that ends a long wait knows only its own short span. */
    return MIN(due_time, used_periods_ns + period);
}

/* The CPU clock divides the due time, and the running part waits for a tick's sample. */
static void divide_on_ticks(struct hrtimer *hrtimer, struct hrtimer_finding *finding,
                            int64_t due_time) {
    hrtimer->untaken_cpu_ns += has_run(finding) ? finding->used_ns : 0;
    int64_t running_ns = MIN(due_time, hrtimer->untaken_cpu_ns);
    hrtimer->untaken_cpu_ns -= running_ns;
    hrtimer->unsampled_cpu_ns += running_ns;
    finding->off_cpu_ns = due_time - running_ns;
}

struct hrtimer_finding hrtimer_examine(struct hrtimer *hrtimer, const struct interrupt *interrupt) {
    const struct sampler *sampler = hrtimer->sampler;
    enum arch_position position = sys_position_of(interrupt->context);
    struct hrtimer_finding finding = {
        .cpu_ns = sys_thread_cpu_ns(sampler->host->tid),
        .writing_ns = sampler->stream->track->budget.writing_ns,
        .state = position != ARCH_IN_USER_CODE ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER,
        .is_asleep = !sampler->host->wait.is_ending &&
                     (position == ARCH_IN_INTERRUPTED_CALL || position == ARCH_IN_RESTARTED_CALL),
    };
    finding.used_ns = finding.cpu_ns - hrtimer->last_cpu_ns;
    finding.away_ns = interrupt->now_ns - hrtimer->last_signal_ns - finding.used_ns;
    finding.late_ns = interrupt->now_ns - hrtimer->grid.due_ns;
    hrtimer->last_cpu_ns = finding.cpu_ns;
    hrtimer->last_signal_ns = interrupt->now_ns;
    int64_t due_time = hrtimer_take_due_time(hrtimer, interrupt->now_ns);
    if (hrtimer->is_on_ticks) {
        finding.is_tick =
            !finding.is_asleep && interrupt_is_for(interrupt, sampler, CAUSE_CPU_TIMER);
        divide_on_ticks(hrtimer, &finding, due_time);
    } else {
        finding.on_cpu_ns = running_time(hrtimer, &finding, due_time, interrupt->now_ns);
        finding.off_cpu_ns = due_time - finding.on_cpu_ns;
    }
    return finding;
}

void hrtimer_follow(struct hrtimer *hrtimer, const struct hrtimer_finding *finding) {
    update_credit(hrtimer, finding);
    bool has_credit = hrtimer->sleep_credit_ns > 0;
    if (hrtimer->is_on_ticks && has_credit && finding->is_tick) {
        hrtimer->is_on_ticks = false;
        timer_stop(&hrtimer->cpu_timer);
    }
    if (has_run(finding))
        hrtimer->sleeps = finding->is_asleep;
    else if (!has_credit)
        hrtimer->sleeps++;
    if (hrtimer_is_backed_off(hrtimer))
        back_off(hrtimer);
    else
        keep_to_grid(hrtimer);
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
    if (timer_exists(&hrtimer->timer) && sys_monotonic_ns() >= hrtimer->grid.due_ns)
        own_signal_send(host, CAUSE_CATCH_UP);
    move(hrtimer, hrtimer->grid.due_ns);
}
