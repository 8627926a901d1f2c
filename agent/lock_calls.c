/* A waiter measures its own wait. Meanwhile the lock runs up a debt, which each unlock takes over
 * for its holder. What accrues from an unlock until the lock is taken again is added to that holder
 * by whoever takes it. So all waiting is charged once to a waiter, and once to a holder. */
#include "agent/lock_calls.h"

#include <errno.h>
#include <sched.h>

#include "agent/agent.h"
#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/blocking_call.h"
#include "agent/events.h"
#include "agent/flush.h"
#include "agent/recorder/recorder.h"
#include "agent/sources/lock/announcements.h"
#include "agent/sources/lock/thinning.h"

/* A waiter says that it is stuck after the first, and again at doubling intervals, which shows how
 * long a deadlocked process lived. */
#define FIRST_STAGE_NS (50 * NS_PER_MS)
#define LONGEST_STAGE_NS NS_PER_SECOND
/* A thread that may sleep next does not keep this much unwritten, if it has not just written. */
#define WORTH_WRITING_NS (10 * NS_PER_MS)
#define WRITE_INTERVAL_NS (50 * NS_PER_MS)
/* An unlock can miss a waiter that is just arriving. Such a debt is no sign of an unseen holder. */
#define MISSED_UNLOCK_NS (20 * NS_PER_US)
/* If a process-shared lock is not taken this soon after an unlock, another process has it. */
#define HANDOVER_NS (2 * NS_PER_MS)
/* How long a thread's scheduling policy is trusted, since asking for it is a system call. */
#define POLICY_LIFE_NS NS_PER_MS

enum action { TAKE, TAKE_HOLD, TAKE_UNWALKED, TAKE_STUCK };

/* One sample, on its way to the agent's stack. */
struct entry_order {
    enum action action;
    struct lock_sample sample;
    struct sampled_hold *hold;
    void *caller;
    uint32_t owner_tid;
    bool is_urgent;    /* it begins or ends a STUCK record */
    bool is_in_a_hold; /* so a write would keep others waiting */
    struct arch_registers registers;
};

static struct lock_sampler *own_sampler(void) {
    struct thread *thread = thread_self();
    if (thread == NULL || agent_stack.is_in_use || !agent_is_sampling())
        return NULL;
    return (struct lock_sampler *)thread->samplers[lock_event_id];
}

static void put_entry(struct stream *stream, const struct entry_order *order) {
    ucontext_t context;
    arch_make_context(&order->registers, &context);
    if (order->action == TAKE)
        lock_samples_take(stream, &context, &order->sample);
    else if (order->action == TAKE_HOLD)
        lock_samples_take_hold(stream, &context, &order->sample, order->hold);
    else if (order->action == TAKE_UNWALKED)
        lock_samples_take_unwalked(stream, order->caller, &order->sample);
    else
        lock_samples_take_stuck(stream, &context, &order->sample, order->owner_tid);
}

static bool needs_flush(struct thread *thread, const struct lock_sampler *sampler,
                        const struct entry_order *order) {
    int64_t now_ns = order->sample.time_ns;
    if (order->is_urgent || recorder_is_nearly_full(&thread->track))
        return true;
    if (order->is_in_a_hold && order->sample.length_ns < NS_PER_MS)
        return false;
    if (sampler->base.stream->buffered >= WORTH_WRITING_NS &&
        now_ns - sampler->last_flush_ns >= WRITE_INTERVAL_NS)
        thread->track.has_news = true;
    return flush_is_due(thread, now_ns);
}

static void record_and_flush(void *argument) {
    const struct entry_order *order = argument;
    struct thread *thread = thread_self();
    struct lock_sampler *sampler = (struct lock_sampler *)thread->samplers[lock_event_id];
    if (!lock_wait(&thread->track.lock, &(struct deadline){0}))
        return;
    if (thread->host.is_live && agent_is_sampling()) {
        put_entry(sampler->base.stream, order);
        if (needs_flush(thread, sampler, order) && agent_tracks_process()) {
            sampler->last_flush_ns = order->sample.time_ns;
            if (order->is_urgent)
                flush_stuck_thread(thread);
            else
                flush_running_thread(thread, order->sample.time_ns);
        }
    }
    lock_release(&thread->track.lock);
}

static void record(struct entry_order order) {
    ARCH_CAPTURE_REGISTERS(&order.registers);
    agent_stack_call(record_and_flush, &order);
}

/* For waiting whose holder takes no sample of it. `contention` may be NULL. */
static void charge_absent_holder(struct contention *contention, struct lock_sample sample) {
    sample.role = FORMAT_LOCK_HOLDER;
    sample.weight = thinning_weigh(sample.role, sample.length_ns, sample.time_ns);
    if (sample.weight == 0)
        return;
    void *caller = contention != NULL ? contention->released_by : NULL;
    bool follows_unlock = caller != NULL || sample.length_ns < MISSED_UNLOCK_NS;
    if (contention != NULL && follows_unlock &&
        lock_samples_add_to_hold(contention->last_hold, sample.lock, sample.weight))
        return;
    if (follows_unlock)
        sample.length_ns = 0;
    record((struct entry_order){TAKE_UNWALKED, sample, .caller = caller, .is_in_a_hold = true});
}

static void settle_last_hold(struct contention *contention, const void *lock, int64_t now_ns) {
    struct lock_sample sample = {.kind = contention_kind(contention),
                                 .lock = lock,
                                 .time_ns = now_ns,
                                 .length_ns = contention_take_debt(contention, now_ns)};
    if (contention_is_process_shared(contention) && sample.length_ns > HANDOVER_NS &&
        contention->released_by != NULL) {
        sample.length_ns -= HANDOVER_NS;
        charge_absent_holder(NULL, sample);
        sample.length_ns = HANDOVER_NS;
    }
    charge_absent_holder(contention, sample);
}

static void begin_hold(struct contention *contention) {
    atomic_store_explicit(&contention->released_by, NULL, memory_order_relaxed);
}

void lock_calls_note_taken(const void *lock) {
    struct contention *contention = contention_find(lock);
    struct lock_sampler *sampler = contention != NULL ? own_sampler() : NULL;
    if (sampler == NULL)
        return;
    settle_last_hold(contention, lock, sys_monotonic_ns());
    begin_hold(contention);
}

void lock_calls_begin_release(struct lock_release *release, const void *lock,
                              struct release_site site) {
    release->hold = NULL;
    struct contention *contention = contention_find(lock);
    struct lock_sampler *sampler = contention != NULL ? own_sampler() : NULL;
    if (sampler == NULL)
        return;
    int64_t now_ns = sys_monotonic_ns();
    uint32_t releases = hurry_account(contention, lock, site, now_ns);
    uint64_t debt_ns = contention_take_debt(contention, now_ns);
    atomic_store_explicit(&contention->released_by, site.caller, memory_order_relaxed);
    uint64_t weight = thinning_weigh(FORMAT_LOCK_HOLDER, debt_ns, now_ns);
    if (weight == 0)
        return;
    release->sample = (struct lock_sample){FORMAT_LOCK_HOLDER,
                                           contention_kind(contention),
                                           lock,
                                           now_ns,
                                           debt_ns,
                                           weight,
                                           .earlier_holds = releases - 1,
                                           .released_by = site.caller};
    release->hold = lock_samples_reserve_hold(sampler, lock);
    contention->last_hold = release->hold;
}

void lock_calls_end_release(const struct lock_release *release) {
    if (release->hold != NULL)
        record((struct entry_order){TAKE_HOLD, release->sample, .hold = release->hold});
}

/* One call of lock_calls_wait. */
struct lock_wait {
    const struct lock_request *request;
    struct lock_sampler *sampler;
    struct contention *contention;
    int64_t start_ns;
    bool is_announced;
};

static struct lock_sample sample_so_far(const struct lock_wait *wait) {
    int64_t now_ns = sys_monotonic_ns();
    return (struct lock_sample){FORMAT_LOCK_WAITER, wait->request->method->kind,
                                wait->request->lock, now_ns,
                                .length_ns = (uint64_t)MAX(now_ns - wait->start_ns, 1)};
}

static void announce(struct lock_wait *wait) {
    const struct lock_request *request = wait->request;
    uint32_t owner = request->method->owner != NULL ? request->method->owner(request->lock) : 0;
    wait->is_announced = true;
    record((struct entry_order){TAKE_STUCK, sample_so_far(wait), .owner_tid = owner,
                                .is_urgent = true});
}

static bool is_before(const struct timespec *left, const struct timespec *right) {
    return left->tv_sec != right->tv_sec ? left->tv_sec < right->tv_sec
                                         : left->tv_nsec < right->tv_nsec;
}

/* The kernel queues real-time threads by priority and arrival. A spin lock has no queue. */
static bool is_in_real_time_queue(const struct lock_wait *wait, int64_t now_ns) {
    static __thread int64_t known_until_ns;
    static __thread bool is_real_time;
    if (now_ns >= known_until_ns) {
        known_until_ns = now_ns + POLICY_LIFE_NS;
        long policy = SYS(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK;
        is_real_time = policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
    }
    return is_real_time && wait->request->method->kind != FORMAT_LOCK_SPIN;
}

/* In a deadlock no other thread is awake to say who waits. */
static int take_in_stages(struct lock_wait *wait) {
    const struct lock_request *request = wait->request;
    clockid_t clock =
        request->clock == CLOCK_REALTIME ? CLOCK_REALTIME_COARSE : CLOCK_MONOTONIC_COARSE;
    for (int64_t stage_ns = FIRST_STAGE_NS;; stage_ns = MIN(2 * stage_ns, LONGEST_STAGE_NS)) {
        struct timespec end = sys_timespec(sys_fast_clock_ns(clock) + stage_ns);
        if (request->end != NULL && !is_before(&end, request->end))
            return request->method->take(request, request->end);
        int error = request->method->take(request, &end);
        if (error != ETIMEDOUT)
            return error;
        announce(wait);
        if (is_in_real_time_queue(wait, sys_monotonic_ns()))
            return request->method->take(request, request->end);
    }
}

/* Such a waiter can only speak before it sleeps, and cannot afford to every time. */
static int take_at_once(struct lock_wait *wait) {
    static atomic_bool has_warned;
    if (announcements_allow(wait->request->caller, wait->start_ns)) {
        announce(wait);
    } else if (!has_warned && !atomic_exchange(&has_warned, true)) {
        NOTE_WARNING("Some waits for locks with priorities were too frequent to be written as they "
                     "began. Those that ended are counted, but a deadlock may be missing.");
        announce(wait); /* which writes the warning too */
    }
    return wait->request->method->take(wait->request, wait->request->end);
}

static int take(struct lock_wait *wait) {
    bool keeps_place = wait->request->keeps_place || is_in_real_time_queue(wait, wait->start_ns);
    return keeps_place ? take_at_once(wait) : take_in_stages(wait);
}

static int take_as_blocking_call(struct lock_wait *wait) {
    if (!events.interrupt_calls || wait->request->function == NULL)
        return take(wait);
    struct wait blocking_call;
    BLOCKING_CALL_BEGIN_IN(&blocking_call, WAIT_PLAIN, wait->request->function);
    int error = take(wait);
    blocking_call_end(&blocking_call);
    return error;
}

/* A wait in a signal handler may have dropped this one, and a fork there forgets it. */
static void leave(const struct lock_wait *wait, const struct lock_sample *sample, bool is_taken) {
    struct contention *contention = wait->contention;
    if (contention == NULL || wait->sampler->waits_in != contention) {
        charge_absent_holder(NULL, *sample);
        return;
    }
    wait->sampler->waits_in = NULL;
    contention_leave(contention, sample->time_ns);
    if (!is_taken)
        return;
    settle_last_hold(contention, sample->lock, sample->time_ns);
    if (!wait->request->method->is_shared)
        begin_hold(contention);
}

static void finish(const struct lock_wait *wait, int error) {
    bool is_taken = error == 0 || error == EOWNERDEAD;
    if (!is_taken && error != ETIMEDOUT && !wait->is_announced) {
        lock_samples_drop_wait(wait->sampler);
        return;
    }
    struct lock_sample sample = sample_so_far(wait);
    leave(wait, &sample, is_taken);
    sample.weight = wait->is_announced
                        ? sample.length_ns
                        : thinning_weigh(FORMAT_LOCK_WAITER, sample.length_ns, sample.time_ns);
    if (sample.weight > 0)
        record((struct entry_order){TAKE, sample, .is_urgent = wait->is_announced,
                                    .is_in_a_hold = is_taken});
}

int lock_calls_wait(const struct lock_request *request) {
    struct lock_wait wait = {request, .sampler = own_sampler()};
    if (wait.sampler == NULL)
        return request->method->take(request, request->end);
    lock_samples_drop_wait(wait.sampler);
    wait.start_ns = wait.sampler->wait_start_ns = sys_monotonic_ns();
    wait.contention = wait.sampler->waits_in = contention_enter(
        request->lock, request->method->kind, request->is_process_shared, wait.start_ns);
    int error = take_as_blocking_call(&wait);
    finish(&wait, error);
    return error;
}
