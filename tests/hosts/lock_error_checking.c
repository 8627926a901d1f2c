/* An error-checking mutex refuses a second lock, and an unlock by a thread that does not have it.
 */
#include "locks.h"

int main(void) {
    pthread_mutex_t mutex;
    init_mutex(&mutex, PTHREAD_MUTEX_ERRORCHECK, NULL, 0);
    GIVES(pthread_mutex_unlock(&mutex), EPERM);
    pthread_t holder = start_holder(hold_for_long, &mutex);
    GIVES(pthread_mutex_unlock(&mutex), EPERM);
    GIVES(pthread_mutex_lock(&mutex), 0);
    GIVES(pthread_mutex_lock(&mutex), EDEADLK);
    GIVES(pthread_mutex_trylock(&mutex), EBUSY);
    GIVES(pthread_mutex_timedlock(&mutex, after(CLOCK_REALTIME, 5000 * MS)), EDEADLK);
    GIVES(pthread_mutex_unlock(&mutex), 0);
    join_thread(holder);
    GIVES(pthread_mutex_destroy(&mutex), 0);
    return spin_and_pass();
}
