#include "agent/sources/cpu/account.h"

#include <string.h>

#include "agent/recorder/recorder.h"

enum { POOL_COUNT = 32, LIVES_TO_EXPECT_MORE = 8, LONGEST_LIFE_TICKS = 8, SURPLUS_DIVISOR = 8 };

/* A kill loses the pools, so they stay small. */
#define MAX_POOL_NS (50 * NS_PER_MS)

int64_t account_tick_ns;

static struct pool {
    void *_Atomic routine;
    _Atomic int64_t balance_ns;
    /* Of threads that have ended: a running mean of their CPU time, and two bounded counts. */
    _Atomic int64_t life_ns;
    _Atomic int lives;
    _Atomic int lives_within_period; /* in a row */
} pools[POOL_COUNT];

void account_begin_process(void) {
    memset(pools, 0, sizeof pools);
}

/* What the thread used before the agent saw it is unsampled, unless the first sample needs it. */
void account_open(struct cpu_account *account, struct stream *stream, int64_t cpu_ns,
                  int64_t asked_period_ns) {
    *account = (struct cpu_account){
        .stream = stream, .asked_period_ns = asked_period_ns, .charged_ns = cpu_ns};
    stream->unsampled = (uint64_t)(cpu_ns - stream->track->reported_ns);
}

static int64_t cpu_clock_ns(const struct cpu_account *account) {
    return track_cpu_ns(account->stream->track);
}

int64_t account_debt_ns(const struct cpu_account *account) {
    return cpu_clock_ns(account) - account->charged_ns;
}

/* NULL for the main thread, and when there are too many routines. */
static struct pool *pool_of(const struct cpu_account *account) {
    void *routine = account->stream->track->start_routine;
    for (size_t i = 0; routine != NULL && i < POOL_COUNT; i++) {
        void *found = NULL;
        if (atomic_compare_exchange_strong(&pools[i].routine, &found, routine) || found == routine)
            return &pools[i];
    }
    return NULL;
}

static int64_t draw(struct pool *pool, int64_t wanted) {
    int64_t balance = atomic_exchange(&pool->balance_ns, 0);
    int64_t drawn = MIN(balance, wanted);
    pool->balance_ns += balance - drawn;
    return drawn;
}

static int64_t charge_up_to(struct cpu_account *account, int64_t cpu_ns, int64_t wanted) {
    int64_t weight = MAX(0, MIN(wanted, cpu_ns - account->charged_ns));
    account->charged_ns += weight;
    struct pool *pool = pool_of(account);
    if (pool != NULL)
        weight += draw(pool, wanted - weight);
    int64_t from_start_up = MIN(wanted - weight, (int64_t)account->stream->unsampled);
    account->stream->unsampled -= (uint64_t)from_start_up;
    return weight + from_start_up;
}

static struct buffer_entry *record(struct cpu_account *account, const struct interrupt *interrupt,
                                   enum format_state state, int64_t weight_ns) {
    struct measure measure = {
        .time_ns = interrupt->now_ns, .state = state, .weight = (uint64_t)weight_ns};
    return recorder_take(account->stream, interrupt->context, &measure);
}

void account_take(struct cpu_account *account, const struct interrupt *interrupt,
                  enum format_state state, int64_t weight_ns) {
    account->charged_ns += weight_ns;
    record(account, interrupt, state, weight_ns);
}

void account_take_first(struct cpu_account *account, const struct interrupt *interrupt,
                        enum format_state state, int64_t cpu_ns) {
    int64_t period_ns = (int64_t)account->stream->period;
    int64_t weight_ns = charge_up_to(account, cpu_ns, period_ns);
    account->first = record(account, interrupt, state, weight_ns);
    account->first_lacks_ns = period_ns - weight_ns;
}

void account_add_surplus_to_first(struct cpu_account *account) {
    struct pool *pool = pool_of(account);
    if (pool == NULL || account->first == NULL)
        return;
    int64_t share_ns =
        MIN(pool->balance_ns / SURPLUS_DIVISOR, (int64_t)account->stream->period / 2);
    account->first->weight += (uint64_t)draw(pool, share_ns);
}

void account_write_off(struct cpu_account *account, int64_t time_ns) {
    account->charged_ns += time_ns;
    account->stream->unsampled += (uint64_t)time_ns;
}

static void top_up_first(struct cpu_account *account) {
    if (account->first == NULL || account->first_lacks_ns == 0)
        return;
    int64_t charged_before_ns = account->charged_ns;
    int64_t added_ns = charge_up_to(account, cpu_clock_ns(account), account->first_lacks_ns);
    account->first->weight += (uint64_t)added_ns;
    account->first_lacks_ns -= added_ns;
    account->prepaid_ns += account->charged_ns - charged_before_ns;
}

/* Returns false if the thread has no pool, or a full one. `pool` may be NULL. */
static bool leave_to_siblings(struct cpu_account *account, struct pool *pool, int64_t time_ns) {
    if (pool == NULL || pool->balance_ns >= MAX_POOL_NS)
        return false;
    account->charged_ns += time_ns;
    pool->balance_ns += time_ns;
    return true;
}

void account_take_last(struct cpu_account *account, const struct interrupt *interrupt,
                       enum format_state state, int64_t weight_ns) {
    top_up_first(account);
    int64_t cpu_ns = cpu_clock_ns(account);
    record(account, interrupt, state, charge_up_to(account, cpu_ns, weight_ns));
    leave_to_siblings(account, pool_of(account), MAX(0, cpu_ns - account->charged_ns));
}

void account_change_clock(struct cpu_account *account) {
    top_up_first(account);
    account->first = NULL;
    account->prepaid_ns = 0;
    account_write_off(account, MAX(0, account_debt_ns(account)));
}

static void add_life(struct pool *pool, int64_t cpu_ns, int64_t period_ns) {
    pool->lives_within_period =
        cpu_ns < period_ns ? MIN(pool->lives_within_period + 1, LIVES_TO_EXPECT_MORE) : 0;
    int lives = MIN(pool->lives + 1, LIVES_TO_EXPECT_MORE);
    int64_t mean_ns = pool->life_ns;
    pool->life_ns = mean_ns + (MIN(cpu_ns, LONGEST_LIFE_TICKS * account_tick_ns) - mean_ns) / lives;
    pool->lives = lives;
}

/* `pool` may be NULL. */
static void settle_debt(struct cpu_account *account, struct pool *pool) {
    int64_t cpu_ns = cpu_clock_ns(account);
    int64_t debt_ns = MAX(0, cpu_ns - account->charged_ns);
    int64_t period_ns = (int64_t)account->stream->period;
    if (pool != NULL)
        add_life(pool, cpu_ns, account->asked_period_ns);
    /* More than a clock's step is no rounding: the thread was hidden from us. */
    if (debt_ns > 2 * MAX(period_ns, account_tick_ns) || !leave_to_siblings(account, pool, debt_ns))
        account_write_off(account, debt_ns);
}

void account_collect(struct cpu_account *account, enum collect_reason reason) {
    if (reason != COLLECT_RUNNING)
        top_up_first(account);
    account->first = NULL;
    if (reason == COLLECT_THREAD_END || reason == COLLECT_SAMPLING_END)
        settle_debt(account, reason == COLLECT_THREAD_END ? pool_of(account) : NULL);
}

void account_empty_pools(struct stream *stream, int64_t now_ns) {
    for (struct pool *pool = pools; pool < pools + POOL_COUNT; pool++)
        recorder_take_unsampled(stream, pool->routine, now_ns,
                                (uint64_t)atomic_exchange(&pool->balance_ns, 0));
}

int64_t account_expected_life_ns(const struct cpu_account *account) {
    const struct pool *pool = pool_of(account);
    return pool != NULL && pool->lives == LIVES_TO_EXPECT_MORE ? pool->life_ns : INT64_MAX;
}

bool account_expects_life_within_period(const struct cpu_account *account) {
    const struct pool *pool = pool_of(account);
    return pool != NULL && pool->lives_within_period == LIVES_TO_EXPECT_MORE;
}
