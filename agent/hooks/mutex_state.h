/* What the C library's mutexes say about themselves. The layouts are part of its ABI, as static
 * initialisers and process-shared mutexes depend on them. Nothing is written. Signal-safe. */
#ifndef XAGENT_AGENT_HOOKS_MUTEX_STATE_H
#define XAGENT_AGENT_HOOKS_MUTEX_STATE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { MUTEX_TID_MASK = 0x3fffffff, MUTEX_TYPE_MASK = 3, MUTEX_PROCESS_SHARED = 128 };

static inline int mutex_field(const pthread_mutex_t *mutex, int index) {
    return ((const volatile int *)mutex)[index];
}

#ifdef __GLIBC__
enum { MUTEX_WORD = 0, MUTEX_DEPTH = 1, MUTEX_OWNER = 2, MUTEX_KIND = 4 };
enum { MUTEX_OUTERMOST_DEPTH = 1, MUTEX_ROBUST = 16, MUTEX_INHERITS = 32, MUTEX_PROTECTS = 64 };
enum { MUTEX_STATE_BELOW_CEILING = 3, MUTEX_HAS_PRIORITY = MUTEX_INHERITS | MUTEX_PROTECTS };

/* A try leaves a robust mutex locked if it is not recoverable, and changes the thread's priority
 * for one that has a ceiling. */
static inline bool mutex_bears_a_try(const pthread_mutex_t *mutex) {
    return (mutex_field(mutex, MUTEX_KIND) & (MUTEX_ROBUST | MUTEX_PROTECTS)) == 0;
}

/* For those that do not. */
static inline bool mutex_looks_busy(const pthread_mutex_t *mutex) {
    bool is_robust = (mutex_field(mutex, MUTEX_KIND) & MUTEX_ROBUST) != 0;
    return (mutex_field(mutex, MUTEX_WORD) &
            (is_robust ? MUTEX_TID_MASK : MUTEX_STATE_BELOW_CEILING)) != 0;
}

/* The word of a robust mutex holds the tid, and its owner field may hold a mark. */
static inline uint32_t mutex_owner(const void *mutex) {
    bool is_robust = (mutex_field(mutex, MUTEX_KIND) & MUTEX_ROBUST) != 0;
    return (uint32_t)mutex_field(mutex, is_robust ? MUTEX_WORD : MUTEX_OWNER) & MUTEX_TID_MASK;
}
#else
enum { MUTEX_KIND = 0, MUTEX_WORD = 1, MUTEX_DEPTH = 5 };
enum { MUTEX_OUTERMOST_DEPTH = 0, MUTEX_HAS_PRIORITY = 8, MUTEX_HAS_OWNER = 15 };

/* musl's lock begins with a try itself. */
static inline bool mutex_bears_a_try(const pthread_mutex_t *mutex) {
    (void)mutex;
    return true;
}

static inline bool mutex_looks_busy(const pthread_mutex_t *mutex) {
    return mutex_field(mutex, MUTEX_WORD) != 0;
}

static inline uint32_t mutex_owner(const void *mutex) {
    bool has_owner = (mutex_field(mutex, MUTEX_KIND) & MUTEX_HAS_OWNER) != 0;
    return has_owner ? (uint32_t)mutex_field(mutex, MUTEX_WORD) & MUTEX_TID_MASK : 0;
}
#endif

/* Whether it inherits priority, or has a ceiling. */
static inline bool mutex_has_priority(const pthread_mutex_t *mutex) {
    return (mutex_field(mutex, MUTEX_KIND) & MUTEX_HAS_PRIORITY) != 0;
}

/* glibc marks every robust mutex so. */
static inline bool mutex_is_process_shared(const pthread_mutex_t *mutex) {
    return (mutex_field(mutex, MUTEX_KIND) & MUTEX_PROCESS_SHARED) != 0;
}

/* For its holder: whether it is a recursive one that has been locked more than once. */
static inline bool mutex_is_nested(const pthread_mutex_t *mutex) {
    return (mutex_field(mutex, MUTEX_KIND) & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE &&
           mutex_field(mutex, MUTEX_DEPTH) > MUTEX_OUTERMOST_DEPTH;
}

#endif
