#include "agent/recorder/sampler.h"

#include <string.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/code/modules.h"
#include "agent/control.h"
#include "agent/recorder/drain.h"
#include "agent/thread.h"

_Static_assert((int)UNWIND_FRAME_MODULE_SHIFT == (int)WRITER_FRAME_MODULE_SHIFT &&
                   (int)UNWIND_STOP_UNSUPPORTED == (int)FORMAT_STOP_UNSUPPORTED,
               "the unwinder's frames and reasons go to the writer as they are");

/* The handler may take one part in this many of a thread's time, and a burst above that. */
enum { HANDLER_SHARE_DIVISOR = 10 };
#define HANDLER_BURST_NS (5 * NS_PER_MS)

/* A visit that seems longer than this may have been preempted, which reading a CPU clock invites.
 * It is charged no more than this, and the next one is timed on the thread's CPU clock. */
#define DOUBTFUL_VISIT_NS (50 * NS_PER_US)

void sampler_init_space(struct unwind_space *space, struct unwind_range stack) {
    *space = (struct unwind_space){
        .find_module = modules_find,
        .read_memory = sys_read_memory,
        .stacks = {stack},
    };
}

static void fill_stack(const struct visit *visit, const struct sample_detail *detail,
                       struct buffer_entry *entry) {
    struct unwind_result walk = {.stop = (enum unwind_stop)detail->stop};
    size_t walk_start = detail->inner_depth - detail->replaces_leaf;
    if (!detail->is_whole_stack)
        walk = unwind_walk(&visit->thread->space, visit->context, entry->frames + walk_start,
                           BUFFER_MAX_USER_DEPTH);
    if (detail->inner_depth > 0)
        memcpy(entry->frames, detail->inner_frames, detail->inner_depth * sizeof(uint64_t));
    modules_end_walk();
    entry->depth = (uint16_t)MAX(walk_start + walk.depth, detail->inner_depth);
    entry->stop = (uint8_t)walk.stop;

    const struct label_list *labels = labels_current(&visit->thread->labels);
    entry->labels_size = (uint16_t)labels->size;
    if (labels->size > 0)
        memcpy(entry->frames + entry->depth, labels->text, labels->size);
}

/* Returns where the next entry goes, or NULL if the sample is lost. */
static struct buffer_entry *find_room(struct thread *thread, int64_t now_ns, uint64_t weight) {
    struct buffer *buffer = &thread->buffer;
    if (buffer->size >= BUFFER_URGENT_SIZE && thread == thread_self)
        drain_try(thread, now_ns);
    if (buffer->size < BUFFER_FULL_SIZE)
        return buffer_entry_at(buffer, buffer->size);
    thread->ledger.counters.lost_samples++;
    thread->ledger.unsampled += weight;
    return NULL;
}

static void commit(struct buffer *buffer, struct buffer_entry *entry, int64_t now_ns,
                   enum format_state state, uint64_t weight) {
    entry->time_ns = now_ns;
    entry->weight = weight;
    entry->state = (uint8_t)state;
    if (buffer->size == 0)
        buffer->oldest_ns = now_ns;
    buffer->size += buffer_entry_size(entry);
    if (agent.process.unit == FORMAT_UNIT_NANOSECONDS)
        buffer->sampled_ns += weight;
}

void sampler_take_detailed(const struct visit *visit, enum format_state state, uint64_t weight,
                           const struct sample_detail *detail) {
    struct thread *thread = visit->thread;
    struct ledger *ledger = &thread->ledger;
    if (state == FORMAT_STATE_USER) {
        ledger->postponed += weight;
        if (ledger->credit_ns < -HANDLER_BURST_NS)
            return;
        weight = ledger->postponed;
        ledger->postponed = 0;
    }
    struct buffer_entry *entry = weight > 0 ? find_room(thread, visit->now_ns, weight) : NULL;
    if (entry == NULL)
        return;
    fill_stack(visit, detail, entry);
    commit(&thread->buffer, entry, visit->now_ns, state, weight);
}

void sampler_take(const struct visit *visit, enum format_state state, uint64_t weight) {
    sampler_take_detailed(visit, state, weight, &(struct sample_detail){0});
}

void sampler_remember(const struct visit *visit) {
    fill_stack(visit, &(struct sample_detail){0},
               (struct buffer_entry *)visit->thread->buffer.remembered);
}

void sampler_repeat(struct thread *thread, int64_t now_ns, uint64_t weight) {
    const struct buffer_entry *remembered = (const struct buffer_entry *)thread->buffer.remembered;
    struct buffer_entry *entry = weight > 0 ? find_room(thread, now_ns, weight) : NULL;
    if (entry == NULL)
        return;
    memcpy(entry, remembered, buffer_entry_size(remembered));
    commit(&thread->buffer, entry, now_ns, FORMAT_STATE_OFF_CPU, weight);
}

/* These two return the time that they took. */
static int64_t weigh_signal(const struct visit *visit) {
    struct thread *thread = visit->thread;
    struct ledger *ledger = &thread->ledger;
    bool is_on_cpu_clock = ledger->times_visits_on_cpu;
    int64_t start_ns = is_on_cpu_clock ? sys_thread_cpu_ns(thread->identity.tid) : visit->now_ns;
    thread->clock.driver->weigh(visit);
    int64_t end_ns = is_on_cpu_clock ? sys_thread_cpu_ns(thread->identity.tid) : sys_monotonic_ns();
    int64_t cost_ns = end_ns - start_ns;
    if (ledger->postponed == 0) /* a skipped sample says nothing of the next one's cost */
        ledger->times_visits_on_cpu = cost_ns > DOUBTFUL_VISIT_NS;
    return is_on_cpu_clock ? cost_ns : MIN(cost_ns, DOUBTFUL_VISIT_NS);
}

static int64_t drain_if_due(struct thread *thread, int64_t now_ns) {
    if (!drain_is_due(thread, now_ns))
        return 0;
    int64_t start_ns = sys_thread_cpu_ns(thread->identity.tid);
    drain_try(thread, now_ns);
    return sys_thread_cpu_ns(thread->identity.tid) - start_ns;
}

static void account_for_visit(struct thread *thread, int64_t start_ns, int64_t cost_ns) {
    static atomic_bool has_lowered_rate;
    struct ledger *ledger = &thread->ledger;
    int64_t passed_ns = start_ns - ledger->last_visit_ns;
    if (agent.process.unit == FORMAT_UNIT_NANOSECONDS)
        passed_ns = MIN(passed_ns, (int64_t)thread->identity.period); /* the rest was off the CPU */
    ledger->credit_ns = MIN(0, ledger->credit_ns + passed_ns / HANDLER_SHARE_DIVISOR) -
                        MIN(cost_ns, HANDLER_BURST_NS / 2); /* one slow write is no pattern */
    ledger->last_visit_ns = start_ns;
    ledger->counters.handler_ns += (uint64_t)cost_ns;
    if (ledger->postponed > 0 && !atomic_exchange(&has_lowered_rate, true))
        NOTE_WARNING("The rate was lowered at times, as taking samples cost more than 10% of a "
                     "thread's time (very deep stacks at a high rate). Totals are still right. A "
                     "lower -F avoids it.");
}

static void visit_thread(void *argument) {
    struct visit *visit = argument;
    struct thread *thread = visit->thread;
    visit->now_ns = sys_monotonic_ns();
    if (agent.phase == AGENT_SAMPLING && !agent.is_ending && lock_try(&thread->lock)) {
        int64_t cost_ns = weigh_signal(visit);
        cost_ns += drain_if_due(thread, visit->now_ns);
        account_for_visit(thread, visit->now_ns, cost_ns);
        lock_release(&thread->lock);
    }
    control_poll(visit->now_ns);
}

ARCH_SIGNAL_ENTRY(sampler_on_signal, sampler_handle);
__attribute__((used)) arch_signal_function sampler_handle;

/* This may run on a small stack, if the host has set one by a raw call, so it leaves at once. */
ARCH_ALIGNS_STACK struct arch_jump sampler_handle(int number, siginfo_t *info, ucontext_t *context,
                                                  uintptr_t frame) {
    (void)number;
    struct thread *thread = thread_self;
    struct visit visit = {
        .thread = thread,
        .context = context,
        .source = clock_source_of(thread, info),
    };
    if (thread != NULL && visit.source != SOURCE_HOST && visit.source != SOURCE_NUDGE)
        thread_call_on_stack(visit_thread, &visit);
    return host_signal_deliver(thread, info, context, frame, visit.source == SOURCE_HOST);
}
