/* Marks the agent's own signals, so that they can be told from the host's. Signal-safe. */
#ifndef XAGENT_AGENT_HOST_OWN_SIGNAL_H
#define XAGENT_AGENT_HOST_OWN_SIGNAL_H

#include "agent/host/host_thread.h"

enum signal_cause {
    CAUSE_HOST,       /* the signal is not the agent's */
    CAUSE_REDELIVERY, /* it only delivers one that the agent holds for the host */
    CAUSE_POLL,       /* it only lets the agent look for work that is due */
    CAUSE_CATCH_UP,   /* it stands in for the real-time timers of all events */
    CAUSE_PERF,
    CAUSE_CPU_TIMER,
    CAUSE_HRTIMER,
    CAUSE_COUNT,
};

struct signal_origin {
    enum signal_cause cause;
    unsigned event; /* for perf and the timers */
};

/* `thread` may be NULL. */
struct signal_origin own_signal_origin(const struct host_thread *thread, const siginfo_t *info);

static inline bool own_signal_is(const struct host_thread *thread, const siginfo_t *info) {
    return own_signal_origin(thread, info).cause != CAUSE_HOST;
}

/* The value for a timer's signal to carry. */
void *own_signal_cookie(struct signal_origin origin);

/* A perf event's signal carries only its descriptor. False if another event has used this one. */
bool own_signal_claim_descriptor(struct host_thread *thread, unsigned event, int fd);

void own_signal_send(const struct host_thread *thread, enum signal_cause cause);

#endif
