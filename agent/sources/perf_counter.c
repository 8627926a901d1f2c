/* Any perf event whose records matter: hardware and software counts, and CPU time with the kernel's
 * frames. The signal only says when to look; address and weight come from the ring. */
#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/code/modules.h"
#include "agent/recorder/sampler.h"
#include "agent/sources/perf_event.h"
#include "agent/sources/timer.h"
#include "agent/thread.h"

/* A rare event must not keep its samples unwritten, or orders from outside unseen. */
#define HOUSEKEEPING_NS (80 * NS_PER_MS)

enum { MAX_SAMPLES_A_VISIT = 2048 };

_Static_assert(PERF_RING_MAX_KERNEL_FRAMES + PERF_RING_MAX_BRANCHES + 1 <= BUFFER_MAX_INNER_DEPTH,
               "a record's frames fit a buffer entry");

static long arm(struct thread *thread) {
    thread->clock.counted_elsewhere_ns[0] = 0;
    thread->clock.counted_elsewhere_ns[1] = 0;
    timer_start_cpu(thread, HOUSEKEEPING_NS, HOUSEKEEPING_NS);
    return perf_event_open_all(thread, clock_perf_plan());
}

static uint64_t weight_of(struct thread *thread, size_t ring, const struct perf_sample *sample) {
    static atomic_bool was_scaled;
    if (agent.settings.event.kind == EVENT_CPU) {
        /* Whole periods, so that the usual weight needs no bytes; the rest is carried. */
        int64_t period = (int64_t)thread->identity.period;
        int64_t debt = ledger_debt_ns(thread);
        int64_t periods = (MIN((int64_t)sample->events, debt) + period / 2) / period;
        thread->ledger.charged_ns += MAX(periods, 0) * period;
        return (uint64_t)(MAX(periods, 0) * period);
    }
    uint64_t *elsewhere_ns = thread->clock.counted_elsewhere_ns;
    uint64_t weight = perf_ring_scaled_events(sample, elsewhere_ns[ring]);
    elsewhere_ns[ring] = 0;
    elsewhere_ns[1 - ring] += sample->running_ns;
    if (weight > sample->events + sample->events / 10 && !atomic_exchange(&was_scaled, true))
        NOTE_INFO("The event had to take turns on a counter, and its counts are scaled up.");
    return weight;
}

static void take(const struct visit *visit, const struct perf_sample *sample, uint64_t weight) {
    uint64_t frames[BUFFER_MAX_INNER_DEPTH];
    struct sample_detail detail = {.inner_frames = frames};
    for (size_t i = 0; i < sample->kernel_depth; i++)
        frames[detail.inner_depth++] =
            writer_frame(FORMAT_MODULE_KERNEL, sample->kernel_frames[i], i == 0);
    /* The signal comes later than the event, maybe by many instructions. */
    detail.replaces_leaf = !sample->is_in_kernel;
    if (detail.replaces_leaf)
        frames[detail.inner_depth++] = modules_frame_at(sample->address, true);

    if (agent.settings.unwind == FORMAT_UNWIND_LBR) {
        for (size_t i = 0; i < sample->call_count; i++)
            frames[detail.inner_depth++] = modules_frame_at(sample->calls[i], true);
        detail.replaces_leaf = false;
        detail.is_whole_stack = true;
        detail.stop = sample->call_count >= clock_perf_plan()->branch_depth
                          ? FORMAT_STOP_BRANCH_DEPTH
                          : FORMAT_STOP_COMPLETE;
    }
    sampler_take_detailed(visit, sample->is_in_kernel ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER,
                          weight, &detail);
}

/* Without a visit there is no stack to go with the records. */
static void read_rings(struct thread *thread, const struct visit *visit) {
    for (size_t index = 0; index < thread->clock.ring_count; index++) {
        struct perf_ring *ring = &thread->clock.rings[index];
        struct perf_sample sample;
        for (int i = 0; i < MAX_SAMPLES_A_VISIT && perf_ring_next(ring, &sample); i++) {
            uint64_t weight = weight_of(thread, index, &sample);
            /* Records pile up while the signal is blocked. Theirs is not this stack. */
            bool is_stale = !sample.is_in_kernel &&
                            ring->control->data_tail != ring->control->data_head && i > 0;
            if (visit != NULL && !is_stale)
                take(visit, &sample, weight);
            else
                thread->ledger.unsampled += weight;
        }
        thread->ledger.counters.lost_samples += ring->lost;
        thread->ledger.counters.throttles += ring->throttles;
        ring->lost = 0;
        ring->throttles = 0;
    }
}

static void weigh(const struct visit *visit) {
    read_rings(visit->thread, visit);
}

static void settle(struct thread *thread, int64_t now_ns) {
    (void)now_ns;
    read_rings(thread, NULL);
}

const struct clock_driver clock_perf_counter = {
    .kind = FORMAT_CLOCK_PERF,
    .arm = arm,
    .weigh = weigh,
    .settle = settle,
};
