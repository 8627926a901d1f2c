/* Makes a CPU profile's total equal what the kernel charged. Each thread's account says how much of
 * its CPU time its samples stand for. The rest is its debt, which ends up in a later sample or is
 * written as unsampled.
 *
 * Shares are true only if samples weigh the same, but a thread's first sample comes before it has
 * used a whole period. So that sample is topped up with the time after the thread's last one.
 *
 * A thread that lives less than a period is seldom hit: of ten threads of 0.1 ms each, one gets a
 * sample, which must weigh 1 ms. So a thread that ends leaves its debt in a pool for its start
 * routine, and the first samples of its siblings draw on that.
 *
 * The track's lock covers an account. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_CPU_ACCOUNT_H
#define XAGENT_AGENT_SOURCES_CPU_ACCOUNT_H

#include "agent/sources/source.h"

struct cpu_account {
    struct stream *stream;
    int64_t asked_period_ns;    /* the stream's is longer on the timer clock */
    int64_t charged_ns;         /* on the thread's CPU clock */
    struct buffer_entry *first; /* the first sample, while it is unwritten */
    int64_t first_lacks_ns;     /* of a period */
    int64_t prepaid_ns;         /* what it was given of the period that is still running */
};

/* The time between the kernel's ticks, which CPU timers follow. Start-up sets it. */
extern int64_t account_tick_ns;

void account_begin_process(void);
void account_open(struct cpu_account *account, struct stream *stream, int64_t cpu_ns,
                  int64_t asked_period_ns);

/* Costs a system call. */
int64_t account_debt_ns(const struct cpu_account *account);

/* Charges the weight, and records a sample of it. */
void account_take(struct cpu_account *account, const struct interrupt *interrupt,
                  enum format_state state, int64_t weight_ns);

/* The same for a sample that comes before its period is used, as a thread's first does. It weighs a
 * period if the thread and its pool can cover that. `cpu_ns` is the thread's CPU clock. */
void account_take_first(struct cpu_account *account, const struct interrupt *interrupt,
                        enum format_state state, int64_t cpu_ns);

/* Ticks are rare, so by chance a pool grows large, and what is left in it at the end is unsampled.
 * This gives the first sample a part of it, whatever its stack. */
void account_add_surplus_to_first(struct cpu_account *account);

/* For a clock's last sample. The first is topped up before it, so it may get less than its weight.
 * The rest of the debt goes to the thread's pool, if there is one. */
void account_take_last(struct cpu_account *account, const struct interrupt *interrupt,
                       enum format_state state, int64_t weight_ns);

/* Tops up the first sample, and writes off the rest, which the next clock has not seen. */
void account_change_clock(struct cpu_account *account);

/* Charges time that no signal could see. */
void account_write_off(struct cpu_account *account, int64_t time_ns);

/* Before each drain. At an end, the debt goes to the thread's pool or is written off. */
void account_collect(struct cpu_account *account, enum collect_reason reason);

/* Records what is left in the pools as unsampled. */
void account_empty_pools(struct stream *stream, int64_t now_ns);

/* The mean CPU time of the last threads with this one's start routine. INT64_MAX until eight have
 * ended. */
int64_t account_expected_life_ns(const struct cpu_account *account);

/* Whether the last eight all ended within the period that was asked for. */
bool account_expects_life_within_period(const struct cpu_account *account);

#endif
