/* The last user of a mutex unmaps it right after its unlock, while the first may still be inside
 * its own. POSIX allows that. */
#include "locks.h"

enum { ROUNDS = 500 };

static struct counted {
    pthread_mutex_t mutex;
    int users;
} * objects[ROUNDS];
static pthread_barrier_t start;

static void *use_and_drop(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        struct counted *object = objects[i];
        pthread_barrier_wait(&start);
        GIVES(pthread_mutex_lock(&object->mutex), 0);
        int is_last = --object->users == 0;
        if (!is_last)
            usleep(30);
        GIVES(pthread_mutex_unlock(&object->mutex), 0);
        if (is_last)
            MUST(pthread_mutex_destroy(&object->mutex) == 0 && munmap(object, sizeof *object) == 0);
    }
    return unused;
}

int main(void) {
    for (int i = 0; i < ROUNDS; i++) {
        objects[i] = (struct counted *)map_guarded((size_t)getpagesize());
        *objects[i] = (struct counted){PTHREAD_MUTEX_INITIALIZER, 2};
    }
    MUST(pthread_barrier_init(&start, NULL, 2) == 0);
    run_threads(2, use_and_drop);
    return spin_and_pass();
}
