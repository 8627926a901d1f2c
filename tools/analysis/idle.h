/* Finds the threads that only wait for work, as those of a pool do, so that they do not fill the
 * report of waits. A thread is idle if all of this holds:
 * - It waits for a condition, a semaphore, epoll, a connection, a signal, a thread or a child.
 *   poll and select count only under a function with "loop" in its name, because a client also
 *   uses them to wait for an answer. A sleep, a lock, a read or a write never counts.
 * - No function in that stack is named for a lock or for I/O, as LWLockAcquire and secure_read
 *   are.
 * - It runs for at most 5% of its time, and its other waits take at most 1%. Those waits are
 *   still shown.
 * - Some other thread of the same program, in any of its processes, is not idle.
 *
 * The helpers of Python's multiprocessing are always idle. In doubt a thread is not idle, as a
 * wait that is wrongly shown does less harm than one that is wrongly hidden. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_IDLE_H
#define XAGENT_TOOLS_ANALYSIS_IDLE_H

#include "tools/profile/own_code.h"

struct idle {
    uint8_t *signs; /* by stack: what the names in it say of a wait there */
    bool *threads;
    size_t thread_count;
};

/* The profile is one of wall or wait. */
void idle_find(struct idle *idle, const struct own_code *own);
void idle_free(struct idle *idle);

/* Whether a blocked sample is an idle thread's wait for work. Its other waits are not. */
bool idle_has(const struct idle *idle, const struct profile_sample *sample);

#endif
