/* The source of wall time: every thread is sampled, whether it runs or not.
 *
 * A thread may be killed in its sleep, with no other thread awake to write its time. So each write
 * says whether the thread is asleep and where, and the reader carries that on to the process's end.
 */
#include "agent/recorder/recorder.h"
#include "agent/shared/probe.h"
#include "agent/sources/hrtimer.h"
#include "agent/sources/sleep_ration.h"

/* A running thread writes itself sooner. */
#define SILENCE_NS (100 * NS_PER_MS)
/* For readers of a part of the recording, a sleep that is known is still written now and then. */
#define LONG_SLEEP_NS (2 * NS_PER_SECOND)

struct wall_sampler {
    struct sampler base;
    struct hrtimer hrtimer;
    struct sleep_ration ration;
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

static long attach(struct sampler *sampler) {
    return hrtimer_start(hrtimer_of(sampler), sampler);
}

static void detach(struct sampler *sampler) {
    hrtimer_remove(hrtimer_of(sampler));
}

static void take(struct sampler *sampler, const ucontext_t *context, int64_t now_ns,
                 enum format_state state, int64_t weight) {
    recorder_take(sampler->stream, context,
                  &(struct measure){.time_ns = now_ns, .state = state, .weight = (uint64_t)weight});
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
    struct hrtimer *hrtimer = hrtimer_of(sampler);
    if (!hrtimer_has_fired(hrtimer, interrupt))
        return false;
    struct hrtimer_finding finding = hrtimer_examine(hrtimer, interrupt);
    int64_t off_cpu_ns = finding.off_cpu_ns;
    if (finding.is_tick)
        finding.on_cpu_ns = take_tick_weight(wall_of(sampler));
    /* The sleep that the timer left alone was where the last signal found the thread. */
    bool was_backed_off = hrtimer_is_backed_off(hrtimer);
    if (was_backed_off)
        recorder_repeat(sampler->stream, interrupt->now_ns, (uint64_t)off_cpu_ns);
    else
        take(sampler, interrupt->context, interrupt->now_ns, FORMAT_STATE_OFF_CPU, off_cpu_ns);
    hrtimer_follow(hrtimer, &finding);
    if (hrtimer_is_backed_off(hrtimer))
        recorder_remember(sampler->stream->track, interrupt->context);
    if (hrtimer_is_backed_off(hrtimer) && !was_backed_off)
        begin_sleep(wall_of(sampler), arch_stack_pointer(interrupt->context), interrupt->now_ns);
    take(sampler, interrupt->context, interrupt->now_ns, finding.state, finding.on_cpu_ns);
    return false;
}

static bool is_overdue(const struct sampler *sampler, int64_t now_ns) {
    const struct wall_sampler *wall = (const struct wall_sampler *)sampler;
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
    ucontext_t context;
    arch_make_context(&wait->registers, &context);
    recorder_remember(sampler->stream->track, &context);
    return true;
}

static void collect(struct sampler *sampler, int64_t now_ns, enum collect_reason reason) {
    struct wall_sampler *wall = wall_of(sampler);
    struct hrtimer *hrtimer = &wall->hrtimer;
    struct stream *stream = sampler->stream;
    stream->presence = FORMAT_PRESENCE_GONE;
    wall->is_written_asleep = false;
    if (!timer_exists(&hrtimer->timer))
        return;
    bool is_asleep = find_sleep(sampler, reason);
    if (is_asleep)
        recorder_repeat(stream, now_ns, (uint64_t)hrtimer_take_due_time(hrtimer, now_ns));
    if (reason == COLLECT_THREAD_END || reason == COLLECT_SAMPLING_END) {
        stream->unsampled +=
            (uint64_t)(hrtimer_take_due_time(hrtimer, now_ns) + hrtimer->unsampled_cpu_ns);
        hrtimer->unsampled_cpu_ns = 0;
        return;
    }
    wall->is_written_asleep = !atomic_exchange(&wall->withholds_sleep, false) && is_asleep;
    stream->presence = wall->is_written_asleep ? FORMAT_PRESENCE_ASLEEP : FORMAT_PRESENCE_AWAKE;
    stream->covered_until_ns = grid_taken_until_ns(&hrtimer->grid);
}

static void before_wait(struct sampler *sampler, const struct wait *wait) {
    struct hrtimer *hrtimer = hrtimer_of(sampler);
    hrtimer_before_wait(hrtimer, sampler->host, wait->stops_timers);
    if (timer_exists(&hrtimer->timer))
        begin_sleep(wall_of(sampler),
                    wait->registers.program_counter ^ wait->registers.stack_pointer,
                    hrtimer->wait_start_ns);
}

static void after_wait(struct sampler *sampler, bool restarts_timers) {
    hrtimer_after_wait(hrtimer_of(sampler), sampler->host, restarts_timers);
}

static const struct source wall_source = {
    .sampler_size = sizeof(struct wall_sampler),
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
    event->source = &wall_source;
    event->description.clock = FORMAT_CLOCK_HRTIMER;
    event->description.flags = FORMAT_PROCESS_KERNEL_IS_ESTIMATE;
    event->interrupts_calls = true;
    event->signals_steadily = true;
    event->charges_sleepers = true;
    return true;
}
