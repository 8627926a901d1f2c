/* Readers share an rwlock. Where writers are preferred, no reader passes one that waits. */
#include "locks.h"

static pthread_rwlock_t rwlock;
static volatile int is_written;

static void *write_once(void *unused) {
    sem_post(&is_held);
    GIVES(pthread_rwlock_wrlock(&rwlock), 0);
    is_written = 1;
#ifdef __GLIBC__
    GIVES(pthread_rwlock_wrlock(&rwlock), EDEADLK);
    GIVES(pthread_rwlock_rdlock(&rwlock), EDEADLK);
#endif
    GIVES(pthread_rwlock_unlock(&rwlock), 0);
    return unused;
}

static void *read_once(void *expects_write) {
    GIVES(pthread_rwlock_rdlock(&rwlock), 0);
    CHECK(is_written == (expects_write != NULL), "a reader came out of turn");
    GIVES(pthread_rwlock_unlock(&rwlock), 0);
    return NULL;
}

int main(void) {
    pthread_rwlockattr_t attributes;
    MUST(pthread_rwlockattr_init(&attributes) == 0);
#ifdef __GLIBC__
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
#endif
    MUST(pthread_rwlock_init(&rwlock, &attributes) == 0);
    GIVES(pthread_rwlock_rdlock(&rwlock), 0);
    run_threads(2, read_once);
    GIVES(pthread_rwlock_trywrlock(&rwlock), EBUSY);
    pthread_t writer = start_holder(write_once, NULL);
#ifdef __GLIBC__
    while (pthread_rwlock_tryrdlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0)
        usleep(MS);
    pthread_t reader = start_thread(read_once, &rwlock);
#endif
    usleep(LONG_HOLD);
    GIVES(pthread_rwlock_unlock(&rwlock), 0);
    join_thread(writer);
#ifdef __GLIBC__
    join_thread(reader);
#endif
    return spin_and_pass();
}
