/* What the hooks of locks call, once contention_is_watched is set. Results, errno, timeouts and
 * cancellation stay as they were, and the agent never writes to a lock.
 *
 * Every wait is timed, and thinning.h decides which are sampled. A waiter's stack is walked once it
 * has the lock. A holder's is walked after its unlock, so that nobody waits for the walk, but
 * before a condition wait.
 *
 * To show a deadlock, a waiter wakes now and then and writes that it is stuck. That sends it to the
 * back of the kernel's queue. Where order or priority is promised, it writes before it sleeps
 * instead (announcements.h): in a real-time thread, at a mutex that inherits priority or has a
 * ceiling, and as a writer at a read-write lock that prefers writers.
 *
 * Any of this may be called in a thread that the agent does not know, by the agent's own code, or
 * while sampling is stopped, and then records nothing. Signal-safe; errno is kept. */
#ifndef XAGENT_AGENT_LOCK_CALLS_H
#define XAGENT_AGENT_LOCK_CALLS_H

#include "agent/sources/lock/hurry.h"
#include "agent/sources/lock/samples.h"

struct lock_request;

/* One way of taking one kind of lock. */
struct lock_method {
    enum format_lock_kind kind;
    bool is_shared; /* others may hold it too */
    /* The real call, with that deadline on the request's clock, or none. It returns an error
     * number, as pthread_mutex_lock does. */
    int (*take)(const struct lock_request *request, const struct timespec *end);
    uint32_t (*owner)(const void *lock); /* a tid, or 0; the function may be NULL */
};

struct lock_request {
    const struct lock_method *method;
    void *lock;
    clockid_t clock;            /* CLOCK_REALTIME or CLOCK_MONOTONIC */
    const struct timespec *end; /* valid, or NULL */
    bool keeps_place;           /* waking on the way would change its turn or its priority */
    void *function; /* where a wall profile shows the wait; NULL if it is no blocking call */
    void *caller;   /* of the hook; it may be NULL */
    bool is_process_shared;
};

/* Takes a lock that was found busy, and returns what the real call does. */
int lock_calls_wait(const struct lock_request *request);

/* The rest is needed only if contention_may_exist. This is for a lock that the caller has taken,
 * for itself alone, without waiting. */
void lock_calls_note_taken(const void *lock);

/* Around the real unlock. Neither touches the lock, which may be freed in between. */
struct lock_release {
    struct lock_sample sample;
    struct sampled_hold *hold; /* NULL if there is to be no sample */
};
void lock_calls_begin_release(struct lock_release *release, const void *lock,
                              struct release_site site);
void lock_calls_end_release(const struct lock_release *release);

#endif
