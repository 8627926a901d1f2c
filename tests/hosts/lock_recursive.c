/* A recursive mutex counts its locks, and keeps others out until the last unlock. */
#include "locks.h"

static pthread_mutex_t mutex;
static volatile int inside;

static void descend(int depth) {
    GIVES(depth % 2 == 0 ? pthread_mutex_lock(&mutex) : pthread_mutex_trylock(&mutex), 0);
    MUST(inside++ == depth);
    if (depth < 3)
        descend(depth + 1);
    else
        usleep(100);
    inside--;
    GIVES(pthread_mutex_unlock(&mutex), 0);
}

static void *work(void *unused) {
    for (int i = 0; i < 100; i++)
        descend(0);
    GIVES(pthread_mutex_unlock(&mutex), EPERM);
    return unused;
}

int main(void) {
    init_mutex(&mutex, PTHREAD_MUTEX_RECURSIVE, NULL, 0);
    run_threads(3, work);
    return spin_and_pass();
}
