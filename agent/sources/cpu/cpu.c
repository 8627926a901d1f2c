/* The source of CPU time. It picks a clock for the process, and moves single threads to another. */
#include <errno.h>

#include "agent/base/notes.h"
#include "agent/recorder/recorder.h"
#include "agent/shared/string_buffer.h"
#include "agent/sources/cpu/clock.h"
#include "agent/sources/cpu/stand_in.h"

/* On a shared CPU the tick can miss a thread for so long. */
#define MISSED_TICKS_NS (20 * NS_PER_MS)

static const struct cpu_clock *clock_of_process;

static struct cpu_sampler *cpu_of(struct sampler *sampler) {
    return (struct cpu_sampler *)sampler;
}

static void begin_process(const struct open_event *event, bool leaves_out_past) {
    (void)event, (void)leaves_out_past;
    account_begin_process();
}

static void begin_thread(struct sampler *sampler, int64_t cpu_ns) {
    account_open(&cpu_of(sampler)->account, sampler->stream, cpu_ns,
                 (int64_t)sampler_period_ns(sampler));
    stand_in_note_start(sampler);
}

/* The tick's timer stays, as the next clock most likely uses it. */
static long try_clock(struct cpu_sampler *sampler, const struct cpu_clock *clock) {
    perf_event_close_all(&sampler->perf.events);
    hrtimer_remove(&sampler->hrtimer);
    sampler->clock = clock;
    sampler->lockstep.is_started = false;
    sampler->base.stream->clock = clock->kind;
    sampler->base.stream->lateness_ns = clock == &timer_clock ? MISSED_TICKS_NS : 0;
    sampler->base.stream->period = sampler_period_ns(&sampler->base);
    return clock->start(sampler);
}

static long switch_clock(struct cpu_sampler *sampler, const struct cpu_clock *clock) {
    long error = try_clock(sampler, clock);
    if (error == 0)
        return 0;
    if (clock == &timer_clock || try_clock(sampler, &timer_clock) != 0)
        return error;
    NOTE_WARNING("Some threads use a CPU timer, at no more than the kernel's tick rate: ",
                 perf_event_explain(error), ". Totals are still right.");
    return 0;
}

/* What the stand-in has not charged, and the kernel's work for perf, belong to no stack. */
static long take_process_clock(struct cpu_sampler *sampler) {
    bool was_on_stand_in = sampler->is_on_stand_in;
    stand_in_leave(sampler);
    long error = switch_clock(sampler, clock_of_process);
    if (was_on_stand_in)
        account_change_clock(&sampler->account);
    return error;
}

static void change_to_process_clock(struct cpu_sampler *sampler) {
    long error = take_process_clock(sampler);
    if (error != 0)
        NOTE_WARNING("Some threads are no longer sampled: ", perf_event_explain(error), ".");
}

static void review(struct sampler *base) {
    struct cpu_sampler *sampler = cpu_of(base);
    if (sampler->is_on_stand_in && stand_in_is_outlived(sampler))
        change_to_process_clock(sampler);
}

static long attach(struct sampler *base) {
    struct cpu_sampler *sampler = cpu_of(base);
    sampler->has_sampled = false;
    if (base->host->is_adopted && base->event->interrupts_calls) {
        NOTE_INFO("Threads from clone, from libc itself, and from libraries loaded with "
                  "RTLD_DEEPBIND or dlmopen use a CPU timer, which cannot end their sleeps early.");
        return try_clock(sampler, &timer_clock);
    }
    if (clock_of_process != &perf_clock || !stand_in_is_wanted(sampler) ||
        try_clock(sampler, &timer_clock) != 0)
        return take_process_clock(sampler);
    stand_in_enter(sampler);
    return 0;
}

static void detach(struct sampler *base) {
    struct cpu_sampler *sampler = cpu_of(base);
    perf_event_close_all(&sampler->perf.events);
    hrtimer_remove(&sampler->hrtimer);
    timer_remove(&sampler->tick.timer);
    sampler->clock = NULL;
    stand_in_leave(sampler);
}

static bool on_signal(struct sampler *base, const struct interrupt *interrupt) {
    struct cpu_sampler *sampler = cpu_of(base);
    if (sampler->clock == NULL)
        return false;
    enum clock_outcome outcome = sampler->clock->on_signal(sampler, interrupt);
    if (outcome == CLOCK_RESTART)
        change_to_process_clock(sampler);
    return outcome == CLOCK_HAS_MORE;
}

static void collect(struct sampler *sampler, int64_t now_ns, enum collect_reason reason) {
    struct cpu_sampler *cpu = cpu_of(sampler);
    if (cpu->clock == &perf_clock && reason != COLLECT_RUNNING)
        perf_clock_collect(cpu, now_ns);
    account_collect(&cpu->account, reason);
    if (reason == COLLECT_THREAD_END)
        stand_in_note_end(sampler);
    if (cpu->lockstep.is_started &&
        (reason == COLLECT_THREAD_END || reason == COLLECT_SAMPLING_END)) {
        lockstep_check_total(&cpu->lockstep, &cpu->account);
        cpu->lockstep.is_started = false;
    }
}

static void collect_process(const struct open_event *event, struct stream *stream, int64_t now_ns,
                            uint64_t cpu_ns, bool is_last) {
    (void)event;
    if (is_last)
        account_empty_pools(stream, now_ns);
    recorder_take_unsampled(stream, NULL, now_ns, cpu_ns);
}

static void before_wait(struct sampler *sampler, const struct wait *wait) {
    if (clock_of_process == &hrtimer_clock)
        hrtimer_before_wait(&cpu_of(sampler)->hrtimer, sampler->host, wait->stops_timers);
}

static void after_wait(struct sampler *sampler, const struct wait *wait) {
    if (clock_of_process == &hrtimer_clock)
        hrtimer_after_wait(&cpu_of(sampler)->hrtimer, sampler->host, wait->stops_timers);
}

static const struct source cpu_source = {
    .sampler_size = sizeof(struct cpu_sampler),
    .begin_process = begin_process,
    .begin_thread = begin_thread,
    .attach = attach,
    .detach = detach,
    .on_signal = on_signal,
    .review = review,
    .collect = collect,
    .collect_process = collect_process,
    .before_wait = before_wait,
    .after_wait = after_wait,
};

static void note_timer(const struct event_settings *settings, const char *cause) {
    char rates[2][24];
    struct string_buffer tick = STRING_IN(rates[0]);
    struct string_buffer asked = STRING_IN(rates[1]);
    string_add_number(&tick, (uint64_t)((NS_PER_SECOND + account_tick_ns / 2) / account_tick_ns));
    string_add_number(&asked, NS_PER_SECOND / settings_period_ns(settings));
    if ((int64_t)settings_period_ns(settings) >= account_tick_ns)
        NOTE_INFO("Sampling with CPU timers: ", cause, ".");
    else
        NOTE_WARNING("Sampling at ", rates[0], " Hz, not ", rates[1], ": ", cause,
                     ", and CPU timers follow the kernel tick. Totals are still right. For the "
                     "full rate use --clock hrtimer (XAGENT_CLOCK=hrtimer).");
}

static const struct cpu_clock *choose_perf_or_timer(const struct event_settings *settings,
                                                    const struct perf_machine *machine) {
    struct perf_plan plan;
    perf_plan_cpu_clock(settings_period_ns(settings), &plan);
    int error = machine->perf_is_fatal ? EPERM : -(int)perf_event_try(&plan);
    if (error == 0)
        return &perf_clock;
    const char *remedy;
    const char *denial = perf_plan_denial(machine, error, &remedy);
    if (settings->clock == FORMAT_CLOCK_PERF)
        NOTE_WARNING("The perf clock was asked for, but cannot be had. ", denial ? remedy : "");
    note_timer(settings, denial != NULL ? denial : "perf_event_open failed");
    return &timer_clock;
}

static const struct cpu_clock *choose_clock(struct open_event *event,
                                            const struct perf_machine *machine,
                                            char message[SETTINGS_MESSAGE_SIZE]) {
    const struct event_settings *settings = &event->settings;
    if (settings->clock == FORMAT_CLOCK_HRTIMER)
        return &hrtimer_clock;
    if (settings->clock == FORMAT_CLOCK_TIMER) {
        note_timer(settings, "the timer clock was asked for");
        return &timer_clock;
    }
    if (settings->kernel_frames) {
        if (perf_plan_negotiate(settings, machine, &event->plan, message))
            return &kernel_clock;
        NOTE_WARNING(message, " Sampling CPU time in the default way instead.");
    }
    return choose_perf_or_timer(settings, machine);
}

bool cpu_source_open(struct open_event *event, const struct perf_machine *machine,
                     char message[SETTINGS_MESSAGE_SIZE]) {
    account_tick_ns = NS_PER_SECOND / probe_tick_hz();
    clock_of_process = choose_clock(event, machine, message);
    event->source = &cpu_source;
    event->description.clock = clock_of_process->kind;
    event->interrupts_calls = clock_of_process == &hrtimer_clock;
    event->can_start_on_timer =
        clock_of_process == &perf_clock && stand_in_is_allowed(&event->settings);
    /* With perf alone, nothing would notice that its signals have stopped. */
    event->signals_steadily = clock_of_process != &kernel_clock;
    if (clock_of_process == &kernel_clock)
        perf_samples_describe(event);
    else
        event->description.flags = FORMAT_PROCESS_KERNEL_IS_ESTIMATE;
    return true;
}
