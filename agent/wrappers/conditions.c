/* Waits for a condition. They would carry on by themselves after a signal, but threads idle in
 * them, and should not be woken. They also release their mutex and take it again, inside the C
 * library. The condition variables from before glibc 2.3.2 have another layout, and are left to
 * libc. */
#include <threads.h>

#include "agent/lock_calls.h"
#include "agent/wrappers/wrapper.h"

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *end);

/* The wait may never return, so the holder is walked before it. */
static void note_release(const void *mutex, struct release_site site) {
    if (!contention_is_watched || !contention_may_exist(mutex))
        return;
    struct lock_release release;
    lock_calls_begin_release(&release, mutex, site);
    lock_calls_end_release(&release);
}

static void note_return(const void *mutex) {
    if (contention_is_watched && contention_may_exist(mutex))
        lock_calls_note_taken(mutex);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP_CONDITION(name, version, parameters, arguments)     \
    EXPORT int name parameters {                                 \
        __typeof__(&(name)) call = NEXT_VERSION(name, version);  \
        if (!blocking_call_announce() && !contention_is_watched) \
            return call arguments;                               \
        note_release(mutex, RELEASE_SITE);                       \
        struct wait wait = {0};                                  \
        if (wait_is_watched)                                     \
            BLOCKING_CALL_BEGIN_IN(&wait, WAIT_PLAIN, call);     \
        int result = call arguments;                             \
        blocking_call_end(&wait);                                \
        note_return(mutex);                                      \
        return result;                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WRAP_CONDITION(pthread_cond_wait, VERSION_2_3_2,
               (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex))
WRAP_CONDITION(pthread_cond_timedwait, VERSION_2_3_2,
               (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *end),
               (condition, mutex, end))
WRAP_CONDITION(pthread_cond_clockwait, NULL,
               (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                const struct timespec *end),
               (condition, mutex, clock, end))
WRAP_CONDITION(cnd_wait, NULL, (cnd_t *condition, mtx_t *mutex), (condition, mutex))
WRAP_CONDITION(cnd_timedwait, NULL, (cnd_t *condition, mtx_t *mutex, const struct timespec *end),
               (condition, mutex, end))
/* clang-format on */
