/* The wrapped waits are measured, and the rest of a thread's time is sampled on the grid. The
 * instants that fall in a measured wait weigh nothing, but they are never just as many as it was
 * long. The difference is the error of the other samples, and is given back to those, so that the
 * total stays true. The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_WALL_BALANCE_H
#define XAGENT_AGENT_SOURCES_WALL_BALANCE_H

#include "agent/base/sys.h"

struct wall_balance {
    int64_t owed_ns; /* taken from the grid and in no sample; negative if samples are ahead */
};

/* So much is left to even out by itself, as each correction adds noise. */
static inline int64_t wall_balance_slack_ns(int64_t period_ns) {
    return period_ns + 3 * NS_PER_MS;
}

/* What a sample is to weigh: a period more or less, if the balance needs that. */
static inline int64_t wall_balance_correct(struct wall_balance *balance, int64_t weight_ns,
                                           int64_t period_ns) {
    int64_t slack_ns = wall_balance_slack_ns(period_ns);
    int64_t direction = (balance->owed_ns > slack_ns) - (balance->owed_ns < -slack_ns);
    int64_t change_ns = direction * MIN(weight_ns, period_ns);
    balance->owed_ns -= change_ns;
    return weight_ns + change_ns;
}

/* Of time that was taken from the grid without a signal, what no measured wait has covered. */
static inline int64_t wall_balance_deduct(struct wall_balance *balance, int64_t due_ns) {
    int64_t covered_ns = MIN(due_ns, MAX(0, -balance->owed_ns));
    balance->owed_ns += covered_ns;
    return due_ns - covered_ns;
}

/* At the end: what is owed beyond chance. */
static inline int64_t wall_balance_close(struct wall_balance *balance, int64_t period_ns) {
    int64_t owed_ns = balance->owed_ns;
    balance->owed_ns = 0;
    return owed_ns > wall_balance_slack_ns(period_ns) ? owed_ns : 0;
}

#endif
