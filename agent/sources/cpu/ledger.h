/* Makes a profile's total equal what the kernel charged. Each thread knows how much of its CPU time
 * its samples stand for; the rest is its debt, which ends up in a sample or as unsampled.
 *
 * Only samples of equal weight give true shares, but a thread's first comes before it has used a
 * whole period. It is filled up from the time after the thread's last. A thread that lives less
 * than a period is rarely hit, and the hit must stand for its many siblings that were not. So an
 * ending thread leaves its debt in a pool for its start routine, and first samples draw on that.
 *
 * The thread's lock covers its ledger. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_CPU_LEDGER_H
#define XAGENT_AGENT_SOURCES_CPU_LEDGER_H

#include "writer/writer.h"

struct thread;

struct ledger {
    int64_t charged_ns;     /* on the thread's CPU clock */
    int64_t reported_ns;    /* the same, as far as the recording's counters have it */
    uint64_t unsampled;     /* weight to be written as such */
    uint64_t written;       /* weight of the samples in the current drain */
    uint64_t postponed;     /* weight of the samples that were skipped to save time */
    int64_t credit_ns;      /* how long the handler may still take before samples are skipped */
    int64_t first_lacks_ns; /* of a period, while the first sample is unwritten */
    size_t first_offset;    /* its place in the buffer */
    int64_t prepaid_ns;     /* what it was given of the period that is still running */
    bool times_visits_on_cpu;
    int64_t last_visit_ns;
    struct writer_counters counters;
    bool is_closing; /* the thread is ending */
};

/* The arguments are the CPU times that earlier images of this process have recorded. */
void ledger_begin_process(int64_t thread_ns, int64_t process_ns);

/* Leaves out of the recording all that the process has used since the last drain. */
void ledger_skip_process(void);

void ledger_open(struct thread *thread);
void ledger_skip(struct thread *thread);

/* Costs a system call. */
int64_t ledger_debt_ns(const struct thread *thread);

/* Charges a thread's first sample: `wanted` if the thread and its pool can cover that. */
uint64_t ledger_charge_first(struct thread *thread, int64_t cpu_ns, int64_t wanted);

/* The same again, for what that sample still lacks. For a thread that may take no further one. */
void ledger_fill_first(struct thread *thread);

/* Moves the thread's debt to its pool, or else to `unsampled`. */
void ledger_settle(struct thread *thread);

/* Whether the last threads with this one's start routine all ended within a period. */
bool ledger_expects_short_life(const struct thread *thread);

/* Write the thread's unsampled weight and its counters; and what no thread accounts for. */
void ledger_put_thread(struct writer *writer, struct thread *thread, uint64_t time_us);
void ledger_put_process(struct writer *writer, uint64_t time_us);

/* What the recording holds of the process's CPU clock, for the next image after an exec. */
int64_t ledger_process_recorded_ns(void);

#endif
