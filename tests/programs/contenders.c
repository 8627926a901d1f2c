/* Short threads that contend for a mutex and nap. */
#include "tests/hosts/host.h"

static void *work(void *argument) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&mutex);
        for (volatile int step = 0; step < 10000; step++)
            continue;
        pthread_mutex_unlock(&mutex);
        if (i % 10 == 0)
            usleep(50);
    }
    return argument;
}

int main(void) {
    for (int round = 0; round < 60; round++)
        run_threads(4, work);
    return 0;
}
