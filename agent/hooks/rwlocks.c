/* POSIX read-write locks, and so C++'s shared mutexes. */
#include "agent/hooks/locking.h"

int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *end);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *end);

#ifdef __GLIBC__
static uint32_t writer_of(const void *lock) {
    return (uint32_t)((const volatile pthread_rwlock_t *)lock)->__data.__cur_writer;
}

/* A writer that gave up for a moment would let the readers behind it pass. */
static bool prefers_writers(const pthread_rwlock_t *lock) {
    return lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

static bool is_process_shared(const pthread_rwlock_t *lock) {
    return lock->__data.__shared != 0;
}

/* While a writer has the lock, the count is of readers that wait. */
static bool has_several_readers(const pthread_rwlock_t *lock) {
    enum { WRITE_PHASE = 1, READER_SHIFT = 3 };
    unsigned state = ((const volatile pthread_rwlock_t *)lock)->__data.__readers;
    return (state & WRITE_PHASE) == 0 && state >> READER_SHIFT > 1;
}
#else
#define writer_of NULL
#define prefers_writers(lock) false

static bool is_process_shared(const pthread_rwlock_t *lock) {
    enum { SHARED_FIELD = 2 };
    return ((const int *)lock)[SHARED_FIELD] != 0;
}

static bool has_several_readers(const pthread_rwlock_t *lock) {
    enum { COUNT_MASK = 0x7fffffff, WRITER = COUNT_MASK };
    int count = *(const volatile int *)lock & COUNT_MASK;
    return count > 1 && count != WRITER;
}
#endif

static int note_read_try(const void *lock, int error) {
    (void)lock;
    return error;
}

/* `mode` is rd or wr. After a try that fails, the real function gives its own error. */
#define HOOK_MODE(mode, shares, note, keeps_place)                                            \
    static int take_##mode(const struct lock_request *request, const struct timespec *end) {  \
        if (end == NULL)                                                                      \
            return NEXT(pthread_rwlock_##mode##lock)(request->lock);                          \
        if (request->clock == CLOCK_REALTIME)                                                 \
            return NEXT(pthread_rwlock_timed##mode##lock)(request->lock, end);                \
        return NEXT(pthread_rwlock_clock##mode##lock)(request->lock, request->clock, end);    \
    }                                                                                         \
    static const struct lock_method mode##_method = {FORMAT_LOCK_RWLOCK, shares, take_##mode, \
                                                     writer_of};                              \
    __attribute__((always_inline)) static inline int lock_##mode(                             \
        pthread_rwlock_t *lock, clockid_t clock, const struct timespec *end) {                \
        if (note(lock, NEXT(pthread_rwlock_try##mode##lock)(lock)) == 0)                      \
            return 0;                                                                         \
        return lock_calls_wait(                                                               \
            &(struct lock_request){&mode##_method, lock, clock, end, keeps_place,             \
                                   (void *)NEXT(pthread_rwlock_##mode##lock),                 \
                                   __builtin_return_address(0), is_process_shared(lock)});    \
    }                                                                                         \
    EXPORT int pthread_rwlock_##mode##lock(pthread_rwlock_t *lock) {                          \
        if (!contention_is_watched)                                                           \
            return NEXT(pthread_rwlock_##mode##lock)(lock);                                   \
        return lock_##mode(lock, CLOCK_REALTIME, NULL);                                       \
    }                                                                                         \
    EXPORT int pthread_rwlock_timed##mode##lock(pthread_rwlock_t *lock,                       \
                                                const struct timespec *end) {                 \
        if (!contention_is_watched || !deadline_is_valid(CLOCK_REALTIME, end))                \
            return NEXT(pthread_rwlock_timed##mode##lock)(lock, end);                         \
        return lock_##mode(lock, CLOCK_REALTIME, end);                                        \
    }                                                                                         \
    EXPORT int pthread_rwlock_clock##mode##lock(pthread_rwlock_t *lock, clockid_t clock,      \
                                                const struct timespec *end) {                 \
        if (!contention_is_watched || !deadline_is_valid(clock, end))                         \
            return NEXT(pthread_rwlock_clock##mode##lock)(lock, clock, end);                  \
        return lock_##mode(lock, clock, end);                                                 \
    }

HOOK_MODE(rd, true, note_read_try, false)
HOOK_MODE(wr, false, note_try, prefers_writers(lock))

/* A try for reading needs no hook: what has accrued before it is for the other readers too. */
EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock) {
    if (!contention_is_watched)
        return NEXT(pthread_rwlock_trywrlock)(lock);
    return note_try(lock, NEXT(pthread_rwlock_trywrlock)(lock));
}

/* A reader that leaves others behind frees nobody, so the last one out takes the debt. */
__attribute__((noinline)) static int unlock_and_note(pthread_rwlock_t *lock,
                                                     struct release_site site) {
    if (has_several_readers(lock))
        return NEXT(pthread_rwlock_unlock)(lock);
    return RELEASED(NEXT(pthread_rwlock_unlock)(lock), lock, site);
}

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    if (unlock_is_of_interest(lock, RELEASE_SITE))
        return unlock_and_note(lock, RELEASE_SITE);
    return NEXT(pthread_rwlock_unlock)(lock);
}
