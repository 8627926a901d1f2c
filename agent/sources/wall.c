/* The source of wall time: every thread is sampled, whether it runs or not. */
#include "agent/recorder/recorder.h"
#include "agent/sources/hrtimer.h"

struct wall_sampler {
    struct sampler base;
    struct hrtimer hrtimer;
};

static struct hrtimer *hrtimer_of(struct sampler *sampler) {
    return &((struct wall_sampler *)sampler)->hrtimer;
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

static bool on_signal(struct sampler *sampler, const struct interrupt *interrupt) {
    struct hrtimer *hrtimer = hrtimer_of(sampler);
    if (!hrtimer_has_fired(hrtimer, interrupt))
        return false;
    struct hrtimer_finding finding = hrtimer_examine(hrtimer, interrupt);
    int64_t off_cpu_ns = finding.off_cpu_ns;
    /* The sleep that the timer left alone was where the last signal found the thread. */
    if (hrtimer_is_backed_off(hrtimer))
        recorder_repeat(sampler->stream, interrupt->now_ns, (uint64_t)off_cpu_ns);
    else
        take(sampler, interrupt->context, interrupt->now_ns, FORMAT_STATE_OFF_CPU, off_cpu_ns);
    hrtimer_follow(hrtimer, &finding);
    if (hrtimer_is_backed_off(hrtimer))
        recorder_remember(sampler->stream->track, interrupt->context);
    take(sampler, interrupt->context, interrupt->now_ns, finding.state, finding.on_cpu_ns);
    return false;
}

static bool is_overdue(const struct sampler *sampler, int64_t instant_ns) {
    const struct hrtimer *hrtimer = &((const struct wall_sampler *)sampler)->hrtimer;
    return timer_exists(&hrtimer->timer) && hrtimer->grid.due_ns < instant_ns;
}

/* Without waking the thread. */
static void charge_sleep(struct sampler *sampler, int64_t now_ns) {
    struct hrtimer *hrtimer = hrtimer_of(sampler);
    const struct wait_state *wait = &sampler->host->wait;
    if (hrtimer_is_backed_off(hrtimer)) {
        recorder_repeat(sampler->stream, now_ns, (uint64_t)hrtimer_take_due_time(hrtimer, now_ns));
    } else if (wait->is_under_way) {
        ucontext_t context;
        arch_make_context(&wait->registers, &context);
        take(sampler, &context, now_ns, FORMAT_STATE_OFF_CPU,
             hrtimer_take_due_time(hrtimer, now_ns));
    }
}

static void collect(struct sampler *sampler, int64_t now_ns, enum collect_reason reason) {
    if (reason == COLLECT_RUNNING || !is_overdue(sampler, now_ns))
        return;
    charge_sleep(sampler, now_ns);
    if (reason != COLLECT_IDLE)
        sampler->stream->unsampled += (uint64_t)hrtimer_take_due_time(hrtimer_of(sampler), now_ns);
}

static void before_wait(struct sampler *sampler, bool stops_timers) {
    hrtimer_before_wait(hrtimer_of(sampler), sampler->host, stops_timers);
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
    event->source = &wall_source;
    event->description.clock = FORMAT_CLOCK_HRTIMER;
    event->description.flags = FORMAT_PROCESS_KERNEL_IS_ESTIMATE;
    event->interrupts_calls = true;
    event->signals_steadily = true;
    event->charges_sleepers = true;
    return true;
}
