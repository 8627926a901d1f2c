/* Two clocks on a CLOCK_MONOTONIC timer: CPU time at the full rate without perf, and wall time.
 *
 * The timer fires whether or not its thread runs. In the blocking calls that the agent wraps, the
 * signal is blocked: the thread sleeps undisturbed and gets one signal, still inside the wrapper,
 * when it wakes. Anywhere else the signal wakes it, so the timer backs off, and a CPU timer brings
 * it back as soon as the thread runs again. */
#include "agent/sources/hrtimer.h"

#include <sys/resource.h>

#include "agent/agent.h"
#include "agent/control.h"
#include "agent/recorder/sampler.h"
#include "agent/sources/timer.h"
#include "agent/thread.h"

enum { SLEEPS_BEFORE_BACKING_OFF = 4, DOUBLINGS_A_SLEEP = 3, MAX_DOUBLINGS = 15 };

/* A thread that has used no more than this since its last signal has only handled that. */
#define STILL_ASLEEP_NS (100 * NS_PER_US)

/* Less may be the interrupt's own time, which some kernels charge to no thread. */
#define SHORTEST_PREEMPTION_NS (100 * NS_PER_US)

/* A sleeper may move on unseen, so it is looked at as often as a third of a percent of a core
 * allows. */
#define REST_FOR_EACH_THREAD_NS (8 * NS_PER_MS)

static int64_t period_of(const struct thread *thread) {
    return (int64_t)thread->identity.period;
}

static long arm(struct thread *thread) {
    thread->clock.due_ns = sys_monotonic_ns() + timer_random_start(period_of(thread));
    thread->clock.last_signal_ns = sys_monotonic_ns();
    thread->clock.last_cpu_ns = sys_thread_cpu_ns(thread->identity.tid);
    timer_start_cpu(thread, 0, 0);
    return timer_start_hrtimer(thread, thread->clock.due_ns, period_of(thread));
}

/* A signal can still arrive just after the timer was suspended, and must leave it so. */
static void move_timer(struct thread *thread, int64_t instant_ns) {
    if (!thread->clock.is_suspended)
        timer_start_hrtimer(thread, instant_ns, period_of(thread));
}

/* The time that the instants of the grid up to now stand for. */
static int64_t take_due_time(struct thread *thread, int64_t now_ns) {
    now_ns = MIN(now_ns, control_sampling_end_ns());
    if (now_ns < thread->clock.due_ns)
        return 0;
    int64_t due_time =
        ((now_ns - thread->clock.due_ns) / period_of(thread) + 1) * period_of(thread);
    thread->clock.due_ns += due_time;
    return due_time;
}

static bool is_backed_off(const struct thread *thread) {
    return thread->clock.sleeps >= SLEEPS_BEFORE_BACKING_OFF;
}

static void note_sleep(struct thread *thread, bool has_run) {
    struct clock_state *clock = &thread->clock;
    bool was_backed_off = is_backed_off(thread);
    clock->sleeps = has_run ? 1 : clock->sleeps + 1;
    if (!is_backed_off(thread)) {
        if (was_backed_off)
            move_timer(thread, clock->due_ns);
        return;
    }
    unsigned doublings =
        MIN(DOUBLINGS_A_SLEEP * (clock->sleeps - SLEEPS_BEFORE_BACKING_OFF + 1), MAX_DOUBLINGS);
    int64_t rest_ns =
        MIN(period_of(thread) << doublings, (int64_t)thread_count() * REST_FOR_EACH_THREAD_NS);
    move_timer(thread, clock->due_ns + rest_ns);
    timer_start_cpu(thread, 2 * STILL_ASLEEP_NS, 0);
}

static void note_running(struct thread *thread) {
    if (is_backed_off(thread))
        move_timer(thread, thread->clock.due_ns);
    thread->clock.sleeps = 0;
}

/* How a signal found its thread. */
struct finding {
    int64_t due_time;  /* wall time to account for */
    int64_t cpu_ns;    /* the thread's CPU clock */
    int64_t used_ns;   /* of it, since the last signal */
    int64_t away_ns;   /* the rest of the time since then */
    int64_t on_cpu_ns; /* the part of due_time that is on the CPU, here */
    bool is_in_kernel;
    bool is_asleep; /* outside the wrappers */
};

/* Rounded at random to whole periods, so that one instant makes one sample. */
static int64_t share_of(const struct thread *thread, int64_t time, int64_t part, int64_t whole) {
    const int64_t precision = 1024;
    int64_t share = time / precision * MIN(precision, part * precision / MAX(whole, 1));
    int64_t period = period_of(thread);
    return MIN(time, (share + timer_random_start(period)) / period * period);
}

static struct finding examine(const struct visit *visit) {
    struct thread *thread = visit->thread;
    enum arch_position position = arch_position_of(visit->context);
    struct finding finding = {
        .due_time = take_due_time(thread, visit->now_ns),
        .cpu_ns = sys_thread_cpu_ns(thread->identity.tid),
        .is_in_kernel = position != ARCH_IN_USER_CODE,
    };
    finding.used_ns = finding.cpu_ns - thread->clock.last_cpu_ns;
    finding.away_ns = visit->now_ns - thread->clock.last_signal_ns - finding.used_ns;
    thread->clock.last_cpu_ns = finding.cpu_ns;
    thread->clock.last_signal_ns = visit->now_ns;
    if (thread->wait.is_ending) {
        finding.on_cpu_ns = share_of(thread, finding.due_time, finding.cpu_ns - thread->wait.cpu_ns,
                                     visit->now_ns - thread->wait.start_ns);
    } else if (position == ARCH_IN_INTERRUPTED_CALL || position == ARCH_IN_RESTARTED_CALL) {
        finding.is_asleep = true;
    } else if (finding.due_time <= period_of(thread) || finding.away_ns < SHORTEST_PREEMPTION_NS) {
        finding.on_cpu_ns = finding.due_time;
    } else {
        /* The thread waited for a CPU. What it used of a period before that met no instant. */
        finding.on_cpu_ns =
            MIN(finding.due_time, finding.used_ns / period_of(thread) * period_of(thread));
    }
    /* A wait in a handler that ends a long wait knows only its own short span. */
    int64_t period = period_of(thread);
    finding.on_cpu_ns = MIN(finding.on_cpu_ns, (finding.used_ns / period + 1) * period);
    return finding;
}

static void follow(const struct visit *visit, const struct finding *finding) {
    if (finding->is_asleep)
        note_sleep(visit->thread, finding->used_ns > STILL_ASLEEP_NS);
    else
        note_running(visit->thread);
}

static enum format_state on_cpu_state(const struct finding *finding) {
    return finding->is_in_kernel ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER;
}

/* Whether the thread has given up the CPU of its own accord since this was last asked. */
static bool has_slept(struct thread *thread) {
    struct rusage usage = {.ru_nvcsw = thread->clock.voluntary_switches + 1};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    bool has_switched = usage.ru_nvcsw != thread->clock.voluntary_switches;
    thread->clock.voluntary_switches = usage.ru_nvcsw;
    return has_switched;
}

/* Threads are preempted in some places more than in others, so where one resumes is no fair sample.
 * The grid moves on by the time that the thread waited for a CPU, as if its clock had stood still.
 */
static void skip_preemption(const struct visit *visit, struct finding *finding) {
    struct thread *thread = visit->thread;
    if (finding->is_asleep || finding->away_ns < SHORTEST_PREEMPTION_NS || has_slept(thread))
        return;
    thread->clock.due_ns += finding->away_ns - finding->due_time;
    finding->on_cpu_ns = take_due_time(thread, visit->now_ns);
    move_timer(thread, thread->clock.due_ns);
}

static void weigh_cpu(const struct visit *visit) {
    struct thread *thread = visit->thread;
    struct finding finding = examine(visit);
    skip_preemption(visit, &finding);
    follow(visit, &finding);
    int64_t period = period_of(thread);
    int64_t weight = finding.cpu_ns - thread->ledger.charged_ns;
    if (finding.on_cpu_ns == 0)
        return;
    if (!thread->clock.has_sampled && weight < period) {
        weight = (int64_t)ledger_charge_first(thread, finding.cpu_ns, period);
    } else {
        /* The usual weight needs no bytes, and samples and debt even out within a few periods. */
        if (weight > -period && weight < finding.on_cpu_ns + 3 * period)
            weight = finding.on_cpu_ns;
        weight = MAX(weight, 0);
        thread->ledger.charged_ns += weight;
    }
    thread->clock.has_sampled = true;
    sampler_take(visit, on_cpu_state(&finding), (uint64_t)weight);
}

static void weigh_wall(const struct visit *visit) {
    struct thread *thread = visit->thread;
    struct finding finding = examine(visit);
    uint64_t off_cpu_ns = (uint64_t)(finding.due_time - finding.on_cpu_ns);
    /* The sleep that the timer left alone was where the last signal found the thread. */
    if (is_backed_off(thread))
        sampler_repeat(thread, visit->now_ns, off_cpu_ns);
    else
        sampler_take(visit, FORMAT_STATE_OFF_CPU, off_cpu_ns);
    follow(visit, &finding);
    if (is_backed_off(thread))
        sampler_remember(visit);
    sampler_take(visit, on_cpu_state(&finding), (uint64_t)finding.on_cpu_ns);
}

bool hrtimer_is_overdue(const struct thread *thread, int64_t instant_ns) {
    return thread->clock.driver == &clock_wall && thread->clock.due_ns < instant_ns;
}

void hrtimer_charge_sleep(struct thread *thread, int64_t now_ns) {
    if (!hrtimer_is_overdue(thread, now_ns))
        return;
    if (is_backed_off(thread)) {
        sampler_repeat(thread, now_ns, (uint64_t)take_due_time(thread, now_ns));
    } else if (thread->wait.is_under_way) {
        ucontext_t context;
        arch_make_context(&thread->wait.registers, &context);
        struct visit visit = {.thread = thread, .context = &context, .now_ns = now_ns};
        sampler_take(&visit, FORMAT_STATE_OFF_CPU, (uint64_t)take_due_time(thread, now_ns));
    }
}

void hrtimer_catch_up(struct thread *thread) {
    if (is_backed_off(thread) && agent_is_at_home())
        host_signal_send(thread, SOURCE_HRTIMER);
}

void hrtimer_suspend(struct thread *thread) {
    thread->clock.is_suspended = true;
    if (thread->clock.hrtimer != CLOCK_NO_TIMER)
        SYS(SYS_timer_settime, thread->clock.hrtimer, 0, &(struct itimerspec){0}, NULL);
}

void hrtimer_resume(struct thread *thread) {
    thread->clock.is_suspended = false;
    int timer = thread->clock.hrtimer;
    if (timer == CLOCK_NO_TIMER)
        return;
    /* The timer's own signal would come a little late, when the thread has left the wrapper. */
    if (sys_monotonic_ns() >= thread->clock.due_ns)
        host_signal_send(thread, SOURCE_HRTIMER);
    struct itimerspec times = {sys_timespec(period_of(thread)), sys_timespec(thread->clock.due_ns)};
    SYS(SYS_timer_settime, timer, TIMER_ABSTIME, &times, NULL);
}

static void settle_wall(struct thread *thread, int64_t now_ns) {
    hrtimer_charge_sleep(thread, now_ns);
    thread->ledger.unsampled += (uint64_t)take_due_time(thread, now_ns);
}

const struct clock_driver clock_hrtimer_cpu = {
    .kind = FORMAT_CLOCK_HRTIMER,
    .arm = arm,
    .weigh = weigh_cpu,
};

const struct clock_driver clock_wall = {
    .kind = FORMAT_CLOCK_HRTIMER,
    .arm = arm,
    .weigh = weigh_wall,
    .settle = settle_wall,
};
