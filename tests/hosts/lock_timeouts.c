/* A timed lock ends when it should, on its own clock, and refuses what the C library refuses. */
#include "locks.h"

#include <threads.h>

#define TIMES_OUT(clock, us, call)                                     \
    do {                                                               \
        int64_t start = clock_us(clock);                               \
        const struct timespec *end = after(clock, us);                 \
        GIVES(call, ETIMEDOUT);                                        \
        CHECK(clock_us(clock) - start >= (us), "%s was early", #call); \
    } while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static mtx_t c11_mutex;
static const struct timespec invalid = {0, 2000000000}, past = {1, 0};

static void *time_out(void *unused) {
    GIVES(pthread_mutex_timedlock(&mutex, &invalid), EINVAL);
    GIVES(pthread_mutex_timedlock(&mutex, &past), ETIMEDOUT);
    TIMES_OUT(CLOCK_REALTIME, LONG_HOLD, pthread_mutex_timedlock(&mutex, end));
    TIMES_OUT(CLOCK_REALTIME, 5 * MS, pthread_rwlock_timedrdlock(&rwlock, end));
    TIMES_OUT(CLOCK_REALTIME, 5 * MS, pthread_rwlock_timedwrlock(&rwlock, end));
#ifdef __GLIBC__
    TIMES_OUT(CLOCK_MONOTONIC, LONG_HOLD, pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, end));
    TIMES_OUT(CLOCK_MONOTONIC, 5 * MS, pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, end));
    TIMES_OUT(CLOCK_MONOTONIC, 5 * MS, pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, end));
#endif
    GIVES(mtx_trylock(&c11_mutex), thrd_busy);
    GIVES(mtx_timedlock(&c11_mutex, after(CLOCK_REALTIME, 5 * MS)), thrd_timedout);
    GIVES(mtx_timedlock(&c11_mutex, &invalid), thrd_error);
    return unused;
}

int main(void) {
#ifdef __GLIBC__
    /* These are refused although the locks are free. */
    GIVES(pthread_rwlock_timedwrlock(&rwlock, &invalid), EINVAL);
    GIVES(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &past), EINVAL);
#endif
    GIVES(pthread_mutex_timedlock(&mutex, &past), 0);
    GIVES(pthread_rwlock_timedwrlock(&rwlock, &past), 0);
    MUST(mtx_init(&c11_mutex, mtx_timed) == thrd_success);
    GIVES(mtx_lock(&c11_mutex), thrd_success);
    run_threads(1, time_out);
    GIVES(mtx_unlock(&c11_mutex), thrd_success);
    return spin_and_pass();
}
