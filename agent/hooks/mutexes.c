/* POSIX and C11 mutexes, and so those of C++. */
#include <threads.h>

#include "agent/hooks/locking.h"
#include "agent/hooks/mutex_state.h"

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *end);

static int take(const struct lock_request *request, const struct timespec *end) {
    if (end == NULL)
        return NEXT(pthread_mutex_lock)(request->lock);
    if (request->clock == CLOCK_REALTIME)
        return NEXT(pthread_mutex_timedlock)(request->lock, end);
    return NEXT(pthread_mutex_clocklock)(request->lock, request->clock, end);
}

static const struct lock_method method = {FORMAT_LOCK_MUTEX, .take = take, .owner = mutex_owner};

static bool is_own(const pthread_mutex_t *mutex) {
    return host_thread_self != NULL && mutex_owner(mutex) == host_thread_self->tid;
}

/* The kernel hands a priority-inheriting mutex to the waiters in their order. After a timeout at
 * a mutex with a ceiling, glibc leaves the thread at that priority. */
__attribute__((noinline)) static int lock_slowly(pthread_mutex_t *mutex, clockid_t clock,
                                                 const struct timespec *end, void *caller) {
    struct lock_request request = {&method,
                                   mutex,
                                   clock,
                                   end,
                                   mutex_has_priority(mutex),
                                   (void *)NEXT(pthread_mutex_lock),
                                   caller,
                                   mutex_is_process_shared(mutex)};
    bool is_relock =
        is_own(mutex) && (mutex_field(mutex, MUTEX_KIND) & MUTEX_TYPE_MASK) != PTHREAD_MUTEX_NORMAL;
    if (is_relock || (!mutex_bears_a_try(mutex) && !mutex_looks_busy(mutex)))
        return take(&request, end);
    return lock_calls_wait(&request);
}

static inline int try_lock(pthread_mutex_t *mutex) {
    int error = NEXT(pthread_mutex_trylock)(mutex);
    if (error == 0 && taking_is_of_interest(mutex) && !mutex_is_nested(mutex))
        lock_calls_note_taken(mutex);
    return error;
}

/* Any answer but EBUSY is what the real function would give, and EOWNERDEAD comes with the lock. */
__attribute__((always_inline)) static inline int lock(pthread_mutex_t *mutex, clockid_t clock,
                                                      const struct timespec *end) {
    int error = __builtin_expect(mutex_bears_a_try(mutex), 1) ? try_lock(mutex) : EBUSY;
    return __builtin_expect(error != EBUSY, 1)
               ? error
               : lock_slowly(mutex, clock, end, __builtin_return_address(0));
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (!contention_is_watched)
        return NEXT(pthread_mutex_lock)(mutex);
    return lock(mutex, CLOCK_REALTIME, NULL);
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return contention_is_watched ? try_lock(mutex) : NEXT(pthread_mutex_trylock)(mutex);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *end) {
    if (!contention_is_watched || !deadline_is_valid(CLOCK_REALTIME, end))
        return NEXT(pthread_mutex_timedlock)(mutex, end);
    return lock(mutex, CLOCK_REALTIME, end);
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                   const struct timespec *end) {
    if (!contention_is_watched || !deadline_is_valid(clock, end))
        return NEXT(pthread_mutex_clocklock)(mutex, clock, end);
    return lock(mutex, clock, end);
}

__attribute__((noinline)) static int unlock_and_note(pthread_mutex_t *mutex,
                                                     struct release_site site) {
    if (mutex_is_nested(mutex))
        return NEXT(pthread_mutex_unlock)(mutex);
    return RELEASED(NEXT(pthread_mutex_unlock)(mutex), mutex, site);
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    if (unlock_is_of_interest(mutex, RELEASE_SITE))
        return unlock_and_note(mutex, RELEASE_SITE);
    return NEXT(pthread_mutex_unlock)(mutex);
}

/* In both C libraries an mtx_t is a pthread_mutex_t, but their functions pass by the hooks. */
_Static_assert(sizeof(mtx_t) == sizeof(pthread_mutex_t), "they have one layout");

static int c11_result(int error) {
    return error == 0           ? thrd_success
           : error == EBUSY     ? thrd_busy
           : error == ETIMEDOUT ? thrd_timedout
                                : thrd_error;
}

EXPORT int mtx_lock(mtx_t *mutex) {
    if (!contention_is_watched)
        return NEXT(mtx_lock)(mutex);
    return c11_result(lock((pthread_mutex_t *)mutex, CLOCK_REALTIME, NULL));
}

EXPORT int mtx_trylock(mtx_t *mutex) {
    if (!contention_is_watched)
        return NEXT(mtx_trylock)(mutex);
    return c11_result(try_lock((pthread_mutex_t *)mutex));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *end) {
    if (!contention_is_watched || !deadline_is_valid(CLOCK_REALTIME, end))
        return NEXT(mtx_timedlock)(mutex, end);
    return c11_result(lock((pthread_mutex_t *)mutex, CLOCK_REALTIME, end));
}

EXPORT int mtx_unlock(mtx_t *mutex) {
    if (unlock_is_of_interest(mutex, RELEASE_SITE))
        return c11_result(unlock_and_note((pthread_mutex_t *)mutex, RELEASE_SITE));
    return NEXT(mtx_unlock)(mutex);
}
