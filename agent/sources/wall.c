/* The source of wall time: every thread is sampled, whether it runs or not. A wrapped call that
 * blocks is measured instead, and counted.
 *
 * A thread may be killed in its sleep, with no other thread awake to write its time. So each write
 * says whether the thread is asleep and where, and the reader carries that on to the process's end.
 */
#include "agent/recorder/recorder.h"
#include "agent/recorder/throttling.h"
#include "agent/shared/probe.h"
#include "agent/sources/hrtimer.h"
#include "agent/sources/off_cpu.h"
#include "agent/sources/run_delay.h"
#include "agent/sources/sleep_ration.h"
#include "agent/sources/wall_ticks.h"

/* A running thread writes itself sooner. */
#define SILENCE_NS (100 * NS_PER_MS)
/* For readers of a part of the recording, a sleep that is known is still written now and then. */
#define LONG_SLEEP_NS (2 * NS_PER_SECOND)
/* No thread that can run goes so long without a CPU, as a rule. */
#define DOUBTFUL_READY_NS (250 * NS_PER_MS)

struct wall_sampler {
    struct sampler base;
    struct hrtimer hrtimer;
    struct off_cpu off_cpu;
    struct run_delay run_delay;
    struct sleep_ration ration;
    struct wall_ticks ticks;    /* in place of all those, in an adopted thread */
    int64_t remembered_wait_ns; /* the start of the wrapped call whose stack the track has */
    atomic_bool is_written_asleep;
    atomic_bool withholds_sleep; /* the next write only takes back an earlier sleep */
};

static int64_t tick_ns;

static struct wall_sampler *wall_of(struct sampler *sampler) {
    return (struct wall_sampler *)sampler;
}

static struct hrtimer *hrtimer_of(struct sampler *sampler) {
    return &wall_of(sampler)->hrtimer;
}

static void begin_process(const struct open_event *event, bool leaves_out_past) {
    (void)event, (void)leaves_out_past;
    throttling_begin();
}

static long attach(struct sampler *sampler) {
    struct wall_sampler *wall = wall_of(sampler);
    if (sampler->host->is_adopted)
        return wall_ticks_start(&wall->ticks, sampler, tick_ns);
    long error = hrtimer_start(&wall->hrtimer, sampler);
    off_cpu_start(&wall->off_cpu, &wall->hrtimer);
    run_delay_start(&wall->run_delay, sampler, wall->hrtimer.last_cpu_ns);
    return error;
}

static void detach(struct sampler *sampler) {
    hrtimer_remove(hrtimer_of(sampler));
    timer_remove(&wall_of(sampler)->ticks.timer);
}

static void take_running(struct wall_sampler *wall, const struct interrupt *interrupt,
                         const struct hrtimer_finding *finding) {
    struct stream *stream = wall->base.stream;
    int64_t weight_ns =
        wall_balance_correct(&wall->off_cpu.balance, finding->on_cpu_ns, (int64_t)stream->period);
    uint64_t leaf = off_cpu_leaf_at_signal(&wall->off_cpu);
    struct measure measure = {interrupt->now_ns, finding->state, .weight = (uint64_t)weight_ns};
    measure_replace_leaf(&measure, &leaf);
    recorder_take(stream, interrupt->context, &measure);
}

/* A sleep that was written is over, and must not be taken to go on. */
static void begin_sleep(struct wall_sampler *wall, uintptr_t place, int64_t now_ns) {
    bool is_written = sleep_ration_take(&wall->ration, place, now_ns);
    wall->withholds_sleep = !is_written && wall->is_written_asleep;
    if (is_written || wall->is_written_asleep)
        wall->base.stream->track->has_news = true;
}

/* Each tick weighs the same. What they leave is mostly the cost of waking the thread. */
static int64_t take_tick_weight(struct wall_sampler *wall) {
    struct hrtimer *hrtimer = &wall->hrtimer;
    int64_t step_ns = MAX(tick_ns, hrtimer_cpu_interval_ns(hrtimer));
    int64_t weight_ns = MIN(hrtimer->unsampled_cpu_ns, step_ns);
    int64_t excess_ns = MAX(0, hrtimer->unsampled_cpu_ns - HRTIMER_TICKS_BEHIND * step_ns);
    wall->base.stream->unsampled += (uint64_t)excess_ns;
    hrtimer->unsampled_cpu_ns -= weight_ns + excess_ns;
    return weight_ns;
}

static bool on_signal(struct sampler *sampler, const struct interrupt *interrupt) {
    struct wall_sampler *wall = wall_of(sampler);
    struct hrtimer *hrtimer = &wall->hrtimer;
    if (timer_exists(&wall->ticks.timer))
        wall_ticks_on_signal(&wall->ticks, sampler, interrupt);
    if (!hrtimer_has_fired(hrtimer, interrupt))
        return false;
    struct hrtimer_finding finding = hrtimer_examine(hrtimer, interrupt);
    if (finding.is_tick)
        finding.on_cpu_ns = take_tick_weight(wall);
    bool was_backed_off = hrtimer_is_backed_off(hrtimer);
    wall->run_delay.preempted_ns += off_cpu_on_signal(&wall->off_cpu, interrupt, &finding);
    hrtimer_follow(hrtimer, &finding);
    if (hrtimer_is_backed_off(hrtimer)) {
        recorder_remember(sampler->stream->track, interrupt->context, 0);
        wall->remembered_wait_ns = -1;
    }
    if (hrtimer_is_backed_off(hrtimer) && !was_backed_off)
        begin_sleep(wall, arch_stack_pointer(interrupt->context), interrupt->now_ns);
    take_running(wall, interrupt, &finding);
    return false;
}

static bool is_overdue(const struct sampler *sampler, int64_t now_ns) {
    const struct wall_sampler *wall = (const struct wall_sampler *)sampler;
    if (timer_exists(&wall->ticks.timer))
        return now_ns - wall->ticks.last_seen_ns > SILENCE_NS;
    return timer_exists(&wall->hrtimer.timer) &&
           now_ns - wall->hrtimer.grid.due_ns >
               (wall->is_written_asleep ? LONG_SLEEP_NS : SILENCE_NS);
}

/* Without waking the thread. If it sleeps, the track remembers where. */
static bool find_sleep(struct sampler *sampler, enum collect_reason reason) {
    const struct wait_state *wait = &sampler->host->wait;
    if (hrtimer_is_backed_off(hrtimer_of(sampler)))
        return true;
    if (reason == COLLECT_RUNNING || !wait->is_under_way)
        return false;
    /* The first walk is the true one: at exit, an interpreter frees the frames of its sleepers. */
    int64_t start_ns = hrtimer_of(sampler)->wait_start_ns;
    if (start_ns > 0 && wall_of(sampler)->remembered_wait_ns == start_ns)
        return true;
    wall_of(sampler)->remembered_wait_ns = start_ns;
    ucontext_t context;
    arch_make_context(&wait->registers, &context);
    recorder_remember(sampler->stream->track, &context, off_cpu_leaf(&wall_of(sampler)->off_cpu));
    return true;
}

/* The signal would have woken a thread that sleeps. So one that has not answered it, and has not
 * run, is waiting for a CPU, unless it keeps the signal out or cannot be woken. */
static void take_last_stretch(struct wall_sampler *wall, int64_t now_ns) {
    struct hrtimer *hrtimer = &wall->hrtimer;
    struct stream *stream = wall->base.stream;
    int64_t due_ns = off_cpu_take_due_time(&wall->off_cpu, now_ns);
    int64_t used_ns = sys_thread_cpu_ns(wall->base.host->tid) - hrtimer->last_cpu_ns;
    int64_t ready_ns = used_ns >= 0 ? MAX(0, due_ns - used_ns) : 0;
    if (now_ns - hrtimer->last_signal_ns - used_ns < HRTIMER_SHORTEST_PREEMPTION_NS ||
        (ready_ns > DOUBTFUL_READY_NS && !run_delay_is_runnable(&wall->base)))
        ready_ns = 0;
    recorder_take_unplaced(stream, now_ns, FORMAT_STATE_READY, (uint64_t)ready_ns);
    stream->unsampled +=
        (uint64_t)(due_ns - ready_ns + hrtimer->unsampled_cpu_ns +
                   wall_balance_close(&wall->off_cpu.balance, (int64_t)stream->period));
    hrtimer->unsampled_cpu_ns = 0;
}

static void collect(struct sampler *sampler, int64_t now_ns, enum collect_reason reason) {
    struct wall_sampler *wall = wall_of(sampler);
    struct hrtimer *hrtimer = &wall->hrtimer;
    struct stream *stream = sampler->stream;
    stream->presence = FORMAT_PRESENCE_GONE;
    wall->is_written_asleep = false;
    wait_tally_close_window(&wall->off_cpu.tally);
    bool is_last = reason == COLLECT_THREAD_END || reason == COLLECT_SAMPLING_END;
    if (timer_exists(&wall->ticks.timer))
        wall_ticks_collect(&wall->ticks, sampler, now_ns, is_last);
    if (!timer_exists(&hrtimer->timer))
        return;
    bool is_asleep = find_sleep(sampler, reason);
    run_delay_settle(&wall->run_delay, sampler, now_ns, is_last);
    if (is_asleep)
        off_cpu_take_sleep(&wall->off_cpu, now_ns, is_last);
    if (is_last) {
        take_last_stretch(wall, now_ns);
        return;
    }
    wall->is_written_asleep = !atomic_exchange(&wall->withholds_sleep, false) && is_asleep;
    stream->presence = wall->is_written_asleep ? FORMAT_PRESENCE_ASLEEP : FORMAT_PRESENCE_AWAKE;
    stream->covered_until_ns = grid_taken_until_ns(&hrtimer->grid);
}

static void before_wait(struct sampler *sampler, const struct wait *wait) {
    struct hrtimer *hrtimer = hrtimer_of(sampler);
    off_cpu_end_outer_wait(&wall_of(sampler)->off_cpu, wait);
    hrtimer_before_wait(hrtimer, sampler->host, wait->stops_timers);
    off_cpu_before_wait(&wall_of(sampler)->off_cpu, wait);
    if (timer_exists(&hrtimer->timer))
        begin_sleep(wall_of(sampler),
                    wait->registers.program_counter ^ wait->registers.stack_pointer,
                    hrtimer->wait_start_ns);
}

static void after_wait(struct sampler *sampler, const struct wait *wait) {
    off_cpu_after_wait(&wall_of(sampler)->off_cpu, wait);
    hrtimer_after_wait(hrtimer_of(sampler), sampler->host, wait->stops_timers);
}

static const struct source wall_source = {
    .sampler_size = sizeof(struct wall_sampler),
    .begin_process = begin_process,
    .attach = attach,
    .detach = detach,
    .on_signal = on_signal,
    .collect = collect,
    .is_overdue = is_overdue,
    .before_wait = before_wait,
    .after_wait = after_wait,
};

bool wall_source_open(struct open_event *event, const struct perf_machine *machine,
                      char message[SETTINGS_MESSAGE_SIZE]) {
    (void)machine, (void)message;
    tick_ns = NS_PER_SECOND / probe_tick_hz();
    throttling_find_group();
    event->source = &wall_source;
    event->description.clock = FORMAT_CLOCK_HRTIMER;
    event->description.flags = FORMAT_PROCESS_KERNEL_IS_ESTIMATE | FORMAT_PROCESS_TELLS_READY;
    event->interrupts_calls = true;
    event->signals_steadily = true;
    event->charges_sleepers = true;
    return true;
}
