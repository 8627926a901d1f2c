/* A robust mutex tells its waiter that the owner has died, and stays unusable unless repaired. */
#include "locks.h"

static void *die_holding(void *mutex) {
    GIVES(pthread_mutex_lock(mutex), 0);
    sem_post(&is_held);
    usleep(LONG_HOLD);
    return NULL;
}

int main(void) {
    pthread_mutex_t mutex;
    init_mutex(&mutex, PTHREAD_MUTEX_ERRORCHECK, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    pthread_t holder = start_holder(die_holding, &mutex);
    GIVES(pthread_mutex_lock(&mutex), EOWNERDEAD);
    GIVES(pthread_mutex_consistent(&mutex), 0);
    GIVES(pthread_mutex_lock(&mutex), EDEADLK);
    GIVES(pthread_mutex_unlock(&mutex), 0);
    join_thread(holder);

    join_thread(start_holder(die_holding, &mutex));
    GIVES(pthread_mutex_lock(&mutex), EOWNERDEAD);
    GIVES(pthread_mutex_unlock(&mutex), 0);
    for (int i = 0; i < 3; i++) {
        GIVES(pthread_mutex_lock(&mutex), ENOTRECOVERABLE);
        GIVES(pthread_mutex_timedlock(&mutex, after(CLOCK_REALTIME, 100 * MS)), ENOTRECOVERABLE);
    }
    return spin_and_pass();
}
