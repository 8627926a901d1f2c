/* Two processes count under one mutex. The second is forked while a thread waits for it. */
#include "locks.h"

enum { ROUNDS = 200 };

static struct {
    pthread_mutex_t mutex;
    volatile int count;
} * shared;

static void *count(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        GIVES(pthread_mutex_lock(&shared->mutex), 0);
        int before = shared->count;
        usleep(20);
        shared->count = before + 1;
        GIVES(pthread_mutex_unlock(&shared->mutex), 0);
    }
    return unused;
}

int main(void) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(shared != MAP_FAILED);
    init_mutex(&shared->mutex, PTHREAD_MUTEX_NORMAL, pthread_mutexattr_setpshared,
               PTHREAD_PROCESS_SHARED);
    GIVES(pthread_mutex_lock(&shared->mutex), 0);
    pthread_t thread = start_thread(count, NULL);
    usleep(10 * MS);
    pid_t child = fork();
    if (child == 0)
        exit(count(NULL) != NULL);
    usleep(LONG_HOLD);
    GIVES(pthread_mutex_unlock(&shared->mutex), 0);
    join_thread(thread);
    expect_exit(child, 0);
    MUST(shared->count == 2 * ROUNDS);
    return spin_and_pass();
}
