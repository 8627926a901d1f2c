#include "agent/sources/cpu/ledger.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/resource.h>

#include "agent/agent.h"
#include "agent/code/modules.h"
#include "agent/thread.h"

enum { POOL_COUNT = 32, SHORT_LIVES_TO_EXPECT_MORE = 8 };

/* A kill loses the pools, so they stay small. */
#define MAX_POOL_NS (50 * NS_PER_MS)

static struct {
    int64_t first_thread_base_ns;
    _Atomic int64_t recorded_ns; /* on the process's CPU clock */
    _Atomic int64_t recorded_faults;
    struct pool {
        void *_Atomic routine;
        _Atomic int64_t balance_ns;
        _Atomic unsigned short_lives;
    } pools[POOL_COUNT];
} books;

static bool counts_cpu(void) {
    return agent.settings.event.kind == EVENT_CPU;
}

static bool counts_faults(void) {
    return agent.settings.event.kind == EVENT_SOFTWARE &&
           agent.settings.event.config == PERF_COUNT_SW_PAGE_FAULTS;
}

static int64_t process_faults(void) {
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

void ledger_begin_process(int64_t thread_ns, int64_t process_ns) {
    memset(&books, 0, sizeof books);
    books.first_thread_base_ns = thread_ns;
    books.recorded_ns = MIN(process_ns, sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    if (process_ns > 0 && counts_faults())
        books.recorded_faults = process_faults();
}

void ledger_skip_process(void) {
    books.recorded_ns = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (counts_faults())
        books.recorded_faults = process_faults();
}

int64_t ledger_process_recorded_ns(void) {
    return books.recorded_ns;
}

void ledger_skip(struct thread *thread) {
    int64_t cpu_ns = sys_thread_cpu_ns(thread->identity.tid);
    thread->ledger = (struct ledger){.charged_ns = cpu_ns, .reported_ns = cpu_ns};
}

void ledger_open(struct thread *thread) {
    ledger_skip(thread);
    struct ledger *ledger = &thread->ledger;
    int64_t base_ns = thread->identity.serial == 1 ? books.first_thread_base_ns : 0;
    ledger->reported_ns = MIN(base_ns, ledger->charged_ns);
    if (counts_cpu())
        ledger->unsampled = (uint64_t)(ledger->charged_ns - ledger->reported_ns);
}

int64_t ledger_debt_ns(const struct thread *thread) {
    return sys_thread_cpu_ns(thread->identity.tid) - thread->ledger.charged_ns;
}

/* NULL for the main thread, and when there are too many routines. */
static struct pool *pool_of(const struct thread *thread) {
    void *routine = thread->launch.routine;
    for (size_t i = 0; routine != NULL && i < POOL_COUNT; i++) {
        void *found = NULL;
        if (atomic_compare_exchange_strong(&books.pools[i].routine, &found, routine) ||
            found == routine)
            return &books.pools[i];
    }
    return NULL;
}

static int64_t draw(struct pool *pool, int64_t wanted) {
    int64_t balance = atomic_exchange(&pool->balance_ns, 0);
    int64_t drawn = MIN(balance, wanted);
    pool->balance_ns += balance - drawn;
    return drawn;
}

static int64_t charge_up_to(struct thread *thread, int64_t cpu_ns, int64_t wanted) {
    struct ledger *ledger = &thread->ledger;
    int64_t weight = MAX(0, MIN(wanted, cpu_ns - ledger->charged_ns));
    ledger->charged_ns += weight;
    struct pool *pool = pool_of(thread);
    if (pool != NULL)
        weight += draw(pool, wanted - weight);
    int64_t from_start_up = MIN(wanted - weight, (int64_t)ledger->unsampled);
    ledger->unsampled -= (uint64_t)from_start_up;
    return weight + from_start_up;
}

uint64_t ledger_charge_first(struct thread *thread, int64_t cpu_ns, int64_t wanted) {
    int64_t weight = charge_up_to(thread, cpu_ns, wanted);
    thread->ledger.first_lacks_ns = weight > 0 ? wanted - weight : 0;
    thread->ledger.first_offset = thread->buffer.size;
    return (uint64_t)weight;
}

void ledger_fill_first(struct thread *thread) {
    struct ledger *ledger = &thread->ledger;
    int64_t charged_before_ns = ledger->charged_ns;
    if (ledger->first_lacks_ns > 0 && ledger->first_offset < thread->buffer.size)
        buffer_entry_at(&thread->buffer, ledger->first_offset)->weight += (uint64_t)charge_up_to(
            thread, sys_thread_cpu_ns(thread->identity.tid), ledger->first_lacks_ns);
    ledger->prepaid_ns += ledger->charged_ns - charged_before_ns;
    ledger->first_lacks_ns = 0;
}

void ledger_settle(struct thread *thread) {
    struct ledger *ledger = &thread->ledger;
    ledger_fill_first(thread);
    int64_t cpu_ns = sys_thread_cpu_ns(thread->identity.tid);
    int64_t debt = MAX(0, cpu_ns - ledger->charged_ns);
    ledger->charged_ns += debt;
    struct pool *pool = ledger->is_closing ? pool_of(thread) : NULL;
    if (pool != NULL) {
        int64_t period = (int64_t)thread->identity.period;
        pool->short_lives = cpu_ns < period ? pool->short_lives + 1 : 0;
        /* More than a clock's step is no rounding: the thread was hidden from us. */
        if (debt <= 2 * MAX(period, clock_tick_ns()) && pool->balance_ns < MAX_POOL_NS) {
            pool->balance_ns += debt;
            return;
        }
    }
    ledger->unsampled += (uint64_t)debt;
}

bool ledger_expects_short_life(const struct thread *thread) {
    const struct pool *pool = pool_of(thread);
    return pool != NULL && pool->short_lives >= SHORT_LIVES_TO_EXPECT_MORE;
}

static void put_unsampled(struct writer *writer, void *routine, int64_t weight, uint64_t time_us) {
    if (weight <= 0)
        return;
    uint64_t frame = routine != NULL ? modules_frame_at((uintptr_t)routine, true) : 0;
    writer_put_sample(writer, &(struct writer_sample){
                                  .time_us = time_us,
                                  .weight = (uint64_t)weight,
                                  .state = FORMAT_STATE_UNSAMPLED,
                                  .frames = &frame,
                                  .depth = frame != 0,
                              });
}

void ledger_put_thread(struct writer *writer, struct thread *thread, uint64_t time_us) {
    struct ledger *ledger = &thread->ledger;
    put_unsampled(writer, thread->launch.routine, (int64_t)ledger->unsampled, time_us);
    int64_t used_ns = MAX(0, sys_thread_cpu_ns(thread->identity.tid) - ledger->reported_ns);
    ledger->reported_ns += used_ns;
    books.recorded_ns += used_ns;
    books.recorded_faults += (int64_t)(ledger->written + ledger->unsampled);
    ledger->counters.cpu_ns = (uint64_t)used_ns;
    writer_put_counters(writer, &ledger->counters);
    ledger->counters = (struct writer_counters){0};
    ledger->unsampled = 0;
    ledger->written = 0;
    ledger->first_lacks_ns = 0;
}

/* The order of the readings can only make this too small, which a later call makes up for. */
static int64_t time_of_no_thread(void) {
    int64_t rest_ns = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    FOR_EACH_THREAD(thread) {
        if (!agent.is_ending)
            rest_ns -= MAX(0, sys_thread_cpu_ns(thread->identity.tid) - thread->ledger.reported_ns);
    }
    return MAX(0, rest_ns - books.recorded_ns);
}

/* Threads cost the kernel time before and after the agent sees them, and some it never sees. */
void ledger_put_process(struct writer *writer, uint64_t time_us) {
    writer_put_thread(writer, &(struct writer_thread){0});
    for (size_t i = 0; agent.is_ending && i < POOL_COUNT; i++)
        put_unsampled(writer, books.pools[i].routine,
                      atomic_exchange(&books.pools[i].balance_ns, 0), time_us);

    int64_t rest_ns = time_of_no_thread();
    books.recorded_ns += rest_ns;
    if (counts_cpu())
        put_unsampled(writer, NULL, rest_ns, time_us);
    writer_put_counters(writer, &(struct writer_counters){.cpu_ns = (uint64_t)rest_ns});

    if (agent.is_ending && counts_faults()) {
        int64_t rest = MAX(0, process_faults() - books.recorded_faults);
        books.recorded_faults += rest;
        put_unsampled(writer, NULL, rest, time_us);
    }
}
