#include "agent/sources/off_cpu.h"

#include "agent/base/agent_stack.h"
#include "agent/code/modules.h"

/* No call that returns sooner has switched to another thread and back. */
#define SHORTEST_BLOCKING_CALL_NS NS_PER_US

struct blocked_call {
    struct off_cpu *off_cpu;
    int64_t end_ns;
    int64_t length_ns;
    long switches;
};

static struct stream *stream_of(const struct off_cpu *off_cpu) {
    return off_cpu->hrtimer->sampler->stream;
}

static struct host_thread *host_of(const struct off_cpu *off_cpu) {
    return off_cpu->hrtimer->sampler->host;
}

void off_cpu_start(struct off_cpu *off_cpu, struct hrtimer *hrtimer) {
    off_cpu->hrtimer = hrtimer;
    off_cpu->is_measuring = false;
    off_cpu->has_switches = false;
    off_cpu->measured_ns = 0;
    off_cpu->measured_switches = 0;
    off_cpu->uncounted_waits = 0;
}

uint64_t off_cpu_leaf(const struct off_cpu *off_cpu) {
    return off_cpu->function != NULL ? modules_frame_at((uintptr_t)off_cpu->function, true) : 0;
}

uint64_t off_cpu_leaf_at_signal(const struct off_cpu *off_cpu) {
    return host_of(off_cpu)->wait.is_ending ? off_cpu_leaf(off_cpu) : 0;
}

/* Those since the last signal that no measured wait explains. */
static struct switches take_switches(struct off_cpu *off_cpu) {
    struct switches switches = switches_since(&off_cpu->switches);
    switches.voluntary = MAX(0, switches.voluntary - off_cpu->measured_switches);
    if (!off_cpu->has_switches)
        switches.voluntary = MIN(switches.voluntary, 1);
    off_cpu->has_switches = true;
    off_cpu->measured_switches = 0;
    return switches;
}

/* The signal comes as soon as the thread runs again, so it finds it where it stopped. */
static bool was_preempted(const struct hrtimer_finding *finding, struct switches switches) {
    return !finding->is_asleep &&
           (switches.voluntary == 0 ||
            (switches.involuntary > 0 && finding->state == FORMAT_STATE_USER));
}

static void take(struct off_cpu *off_cpu, const struct interrupt *interrupt,
                 enum format_state state, int64_t time_ns) {
    struct stream *stream = stream_of(off_cpu);
    if (time_ns == 0)
        return;
    uint64_t details[FORMAT_WAIT_DETAILS] = {0};
    uint64_t leaf = off_cpu_leaf_at_signal(off_cpu);
    struct measure measure = {interrupt->now_ns, state, (uint64_t)time_ns, .details = details};
    measure_replace_leaf(&measure, &leaf);
    if (state == FORMAT_STATE_OFF_CPU) {
        details[FORMAT_WAIT_COUNT] = (uint64_t)MAX(0, off_cpu->uncounted_waits);
        off_cpu->uncounted_waits = MIN(0, off_cpu->uncounted_waits);
        measure.detail_count = FORMAT_WAIT_DETAILS;
    }
    /* The sleep that the timer left alone was where the last signal found the thread. */
    if (hrtimer_is_backed_off(off_cpu->hrtimer))
        recorder_repeat(stream, &measure);
    else
        recorder_take(stream, interrupt->context, &measure);
}

/* The part of the grid's time that belongs where this signal found the thread. */
static int64_t unmeasured_part_ns(const struct off_cpu *off_cpu,
                                  const struct hrtimer_finding *finding, int64_t unmeasured_ns) {
    if (finding->is_asleep || hrtimer_is_backed_off(off_cpu->hrtimer))
        unmeasured_ns = MAX(unmeasured_ns, off_cpu->hrtimer->grid.period_ns);
    else if (unmeasured_ns < HRTIMER_SHORTEST_PREEMPTION_NS)
        return 0;
    return off_cpu->measured_ns > 0 ? MIN(finding->off_cpu_ns, unmeasured_ns) : finding->off_cpu_ns;
}

int64_t off_cpu_on_signal(struct off_cpu *off_cpu, const struct interrupt *interrupt,
                          const struct hrtimer_finding *finding) {
    struct switches switches = take_switches(off_cpu);
    bool was_ready = !hrtimer_is_backed_off(off_cpu->hrtimer) && was_preempted(finding, switches);
    int64_t unmeasured_ns = MAX(0, finding->away_ns - off_cpu->measured_ns);
    /* Other waits since the last signal met no instant, and are not this measured call's. */
    bool is_measured_call = host_of(off_cpu)->wait.is_ending && off_cpu->measured_ns > 0 &&
                            !was_ready && !hrtimer_is_backed_off(off_cpu->hrtimer);
    int64_t time_ns = is_measured_call ? 0 : unmeasured_part_ns(off_cpu, finding, unmeasured_ns);
    off_cpu->measured_ns = 0;
    off_cpu->balance.owed_ns += finding->off_cpu_ns - time_ns;
    off_cpu->uncounted_waits += switches.voluntary;
    take(off_cpu, interrupt, was_ready ? FORMAT_STATE_READY : FORMAT_STATE_OFF_CPU,
         wall_balance_correct(&off_cpu->balance, time_ns, off_cpu->hrtimer->grid.period_ns));
    /* Going back to sleep is no new wait. */
    off_cpu->uncounted_waits = MAX(-1, off_cpu->uncounted_waits - finding->is_asleep);
    /* Reading the CPU clock often ends a turn. That switch is counted at once, but its time only by
     * the next signal. */
    bool may_have_lost_cpu = switches.involuntary > 0 || off_cpu->had_preemption;
    off_cpu->had_preemption = switches.involuntary > 0;
    return was_ready && may_have_lost_cpu ? unmeasured_ns : 0;
}

int64_t off_cpu_take_due_time(struct off_cpu *off_cpu, int64_t now_ns) {
    return wall_balance_deduct(&off_cpu->balance, hrtimer_take_due_time(off_cpu->hrtimer, now_ns));
}

void off_cpu_take_sleep(struct off_cpu *off_cpu, int64_t now_ns, bool is_last) {
    int64_t time_ns = off_cpu_take_due_time(off_cpu, now_ns);
    uint64_t details[FORMAT_WAIT_DETAILS] = {0};
    if (off_cpu->is_measuring && !hrtimer_is_backed_off(off_cpu->hrtimer)) {
        off_cpu->written_ns += time_ns;
        details[FORMAT_WAIT_FLAGS] = FORMAT_WAIT_IS_EXACT;
        details[FORMAT_WAIT_COUNT] = is_last;
        details[FORMAT_WAIT_LONGEST] = is_last ? (uint64_t)off_cpu->written_ns : 0;
        off_cpu->is_measuring = !is_last;
    }
    recorder_repeat(stream_of(off_cpu),
                    &(struct measure){now_ns, FORMAT_STATE_OFF_CPU, (uint64_t)time_ns,
                                      .details = details, .detail_count = FORMAT_WAIT_DETAILS});
}

void off_cpu_before_wait(struct off_cpu *off_cpu, const struct wait *wait) {
    const struct hrtimer *hrtimer = off_cpu->hrtimer;
    off_cpu->function = wait->function;
    /* A child of vfork cannot read the clock of the thread whose memory it uses. */
    if (hrtimer == NULL || !timer_exists(&hrtimer->timer) || hrtimer->wait_start_cpu_ns < 0)
        return;
    call_watch_look(&off_cpu->watch, hrtimer->wait_start_ns, hrtimer->wait_start_cpu_ns);
    off_cpu->written_ns = 0;
    off_cpu->is_measuring = true;
}

static void add_to_tally(struct off_cpu *off_cpu, const struct blocked_call *call) {
    struct stream *stream = stream_of(off_cpu);
    int64_t end_ns = MIN(call->end_ns, recording.end_ns);
    int64_t length_ns = call->length_ns - (call->end_ns - end_ns);
    struct ended_wait wait = {
        .registers = &host_of(off_cpu)->wait.registers,
        .leaf = off_cpu_leaf(off_cpu),
        .end_ns = end_ns,
        .length_ns = length_ns,
        .unwritten_ns = MAX(0, length_ns - off_cpu->written_ns),
    };
    if (length_ns <= 0 || !wait_tally_add(&off_cpu->tally, stream, &wait))
        return;
    off_cpu->balance.owed_ns -= wait.unwritten_ns;
    off_cpu->measured_ns += call->length_ns;
    off_cpu->measured_switches += call->switches;
    if (stream->track->buffer->size >= BUFFER_DUE_SIZE)
        own_signal_send(host_of(off_cpu), CAUSE_CATCH_UP);
}

/* Sampling may have stopped, or started anew, before the lock is had. */
static void record_blocked_call(void *argument) {
    const struct blocked_call *call = argument;
    struct off_cpu *off_cpu = call->off_cpu;
    struct track *track = stream_of(off_cpu)->track;
    if (!lock_wait(&track->lock, &(struct deadline){0}))
        return;
    if (off_cpu->is_measuring && timer_exists(&off_cpu->hrtimer->timer))
        add_to_tally(off_cpu, call);
    lock_release(&track->lock);
}

static void measure_call(struct off_cpu *off_cpu) {
    const struct hrtimer *hrtimer = off_cpu->hrtimer;
    int64_t now_ns = sys_monotonic_ns();
    if (now_ns - hrtimer->wait_start_ns < SHORTEST_BLOCKING_CALL_NS)
        return;
    int64_t cpu_ns = sys_thread_cpu_ns(host_of(off_cpu)->tid);
    if (cpu_ns < 0)
        return;
    struct blocked_call call = {off_cpu, .end_ns = now_ns};
    call.length_ns = now_ns - hrtimer->wait_start_ns - (cpu_ns - hrtimer->wait_start_cpu_ns);
    call.switches = call_watch_look(&off_cpu->watch, now_ns, cpu_ns);
    if (call.switches > 0 && call.length_ns > 0)
        agent_stack_call(record_blocked_call, &call);
}

/* A wait in a signal handler takes the measuring over. The outer one counts up to here, and any
 * rest of it is left to the signals. */
void off_cpu_end_outer_wait(struct off_cpu *off_cpu, const struct wait *wait) {
    const struct wait_state *outer = &wait->thread->wait;
    if (off_cpu->is_measuring && outer->is_under_way &&
        outer->registers.stack_pointer > wait->registers.stack_pointer)
        measure_call(off_cpu);
}

void off_cpu_after_wait(struct off_cpu *off_cpu, const struct wait *wait) {
    if (off_cpu->is_measuring)
        measure_call(off_cpu);
    off_cpu->is_measuring = false;
    off_cpu->function = wait->function;
}
