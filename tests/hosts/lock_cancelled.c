/* A wait for a mutex is no cancellation point, but asynchronous cancellation ends it. */
#include "locks.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int has_locked;

static void *wait_for_mutex(void *type) {
    pthread_setcanceltype((int)(long)type, NULL);
    sem_post(&is_held);
    GIVES(pthread_mutex_lock(&mutex), 0);
    has_locked = 1;
    GIVES(pthread_mutex_unlock(&mutex), 0);
    pthread_testcancel();
    return NULL;
}

int main(void) {
    GIVES(pthread_mutex_lock(&mutex), 0);
    pthread_t waiter = start_holder(wait_for_mutex, (void *)PTHREAD_CANCEL_ASYNCHRONOUS);
    usleep(10 * MS);
    MUST(pthread_cancel(waiter) == 0 && join_thread(waiter) == PTHREAD_CANCELED && !has_locked);

    waiter = start_holder(wait_for_mutex, (void *)PTHREAD_CANCEL_DEFERRED);
    MUST(pthread_cancel(waiter) == 0);
    usleep(LONG_HOLD);
    GIVES(pthread_mutex_unlock(&mutex), 0);
    MUST(join_thread(waiter) == PTHREAD_CANCELED && has_locked);
    return spin_and_pass();
}
