/* Shared by the hosts that lock. Include it in place of host.h. */
#ifndef LOCKS_H
#define LOCKS_H

#include "host.h"

#include <semaphore.h>

enum { UNTOUCHED = 4242 };

/* Longer than the time after which a waiter says that it is stuck. */
#define LONG_HOLD (70 * MS)

/* A lock's function gives its error as the result, and leaves errno alone. */
#define GIVES(call, error)                                                                   \
    do {                                                                                     \
        errno = UNTOUCHED;                                                                   \
        int result = (call);                                                                 \
        CHECK(result == (error) && errno == UNTOUCHED, "line %d: %s gave %d, with errno %d", \
              __LINE__, #call, result, errno);                                               \
    } while (0)

/* `set` is one of the functions pthread_mutexattr_set... */
static inline void init_mutex(pthread_mutex_t *mutex, int type,
                              int (*set)(pthread_mutexattr_t *, int), int value) {
    pthread_mutexattr_t attributes;
    MUST(pthread_mutexattr_init(&attributes) == 0);
    MUST(pthread_mutexattr_settype(&attributes, type) == 0);
    MUST(set == NULL || set(&attributes, value) == 0);
    MUST(pthread_mutex_init(mutex, &attributes) == 0);
}

static inline const struct timespec *after(clockid_t clock, long us) {
    static __thread struct timespec end;
    int64_t end_us = clock_us(clock) + us;
    end = (struct timespec){end_us / 1000000, end_us % 1000000 * 1000};
    return &end;
}

static sem_t is_held __attribute__((unused));

static inline void *hold_for_long(void *mutex) {
    GIVES(pthread_mutex_lock(mutex), 0);
    sem_post(&is_held);
    usleep(LONG_HOLD);
    GIVES(pthread_mutex_unlock(mutex), 0);
    return NULL;
}

/* Returns once the thread has posted is_held. */
static inline pthread_t start_holder(void *(*body)(void *), void *lock) {
    MUST(sem_init(&is_held, 0, 0) == 0);
    pthread_t thread = start_thread(body, lock);
    MUST(sem_wait(&is_held) == 0);
    return thread;
}

static inline int spin_and_pass(void) {
    spin_marker(60 * MS);
    return pass();
}

#endif
