/* POSIX spin locks. They have no timed form, so the hook spins itself. */
#include "agent/hooks/locking.h"

enum { SPINS_A_TRY = 64, TRIES_A_CLOCK_READING = 16 };

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

/* Which value means free differs between libraries and machines, so any change is worth a try. */
static bool spin_and_try(pthread_spinlock_t *lock) {
    int before = *(volatile int *)lock;
    if (NEXT(pthread_spin_trylock)(lock) == 0)
        return true;
    for (int i = 0; i < SPINS_A_TRY && *(volatile int *)lock == before; i++)
        relax();
    return false;
}

static int take(const struct lock_request *request, const struct timespec *end) {
    if (end == NULL)
        return NEXT(pthread_spin_lock)(request->lock);
    for (unsigned tries = 1; !spin_and_try(request->lock); tries++)
        if (tries % TRIES_A_CLOCK_READING == 0 && sys_monotonic_ns() >= sys_timespec_ns(*end))
            return ETIMEDOUT;
    return 0;
}

static const struct lock_method method = {FORMAT_LOCK_SPIN, .take = take};

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock) {
    if (!contention_is_watched)
        return NEXT(pthread_spin_lock)(lock);
    if (note_try((void *)lock, NEXT(pthread_spin_trylock)(lock)) == 0)
        return 0;
    return lock_calls_wait(&(struct lock_request){&method, (void *)lock, .clock = CLOCK_MONOTONIC});
}

EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock) {
    if (!contention_is_watched)
        return NEXT(pthread_spin_trylock)(lock);
    return note_try((void *)lock, NEXT(pthread_spin_trylock)(lock));
}

__attribute__((noinline)) static int unlock_and_note(pthread_spinlock_t *lock,
                                                     struct release_site site) {
    return RELEASED(NEXT(pthread_spin_unlock)(lock), (void *)lock, site);
}

EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock) {
    if (unlock_is_of_interest((void *)lock, RELEASE_SITE))
        return unlock_and_note(lock, RELEASE_SITE);
    return NEXT(pthread_spin_unlock)(lock);
}
